#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fitlet/noc.hpp"
#include "report.hpp"

// What `fitlet noc traffic` and `fitlet noc ridge` share.
namespace fitlet::cli {

void declare_noc_ridge(Command& command);
void declare_noc_traffic(Command& command);

/// Such as "4x4". Throws UsageError.
[[nodiscard]] noc::Mesh parse_mesh(const std::string& text);
[[nodiscard]] std::vector<std::string> split_at_commas(const std::string& text);

/// An integer option whose range the simulator checks.
void declare_count(Command& command, const std::string& name, const std::string& help, int& value);
/// Everything but the mesh.
void declare_routers(Command& command, noc::NetworkOptions& options);

/// Calls `validate`, and throws its refusal as a UsageError.
void check_usage(const std::function<void()>& validate);

/// The report on one simulation.
struct NocRun {
  NocRun(const noc::NetworkOptions& network, Facts results, std::vector<noc::LinkUse> link_use);

  Facts facts;
  std::vector<noc::LinkUse> links;
};

/// Prints a lone run's facts with the summary. Of several runs it prints a table of the `columns`;
/// or as JSON, all their facts under "runs".
void print_runs(const ReportArguments& report, const std::vector<NocRun>& runs,
                std::span<const std::string_view> columns, const Facts& summary);

}  // namespace fitlet::cli
