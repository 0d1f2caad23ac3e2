#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fitlet/noc_study.hpp"
#include "report.hpp"

// What `fitlet noc traffic` and `fitlet noc ridge` share.
namespace fitlet::cli {

void declare_noc_ridge(Command& command);
void declare_noc_traffic(Command& command);

/// Such as "4x4". Throws UsageError.
[[nodiscard]] noc::Mesh parse_mesh(const std::string& text);
[[nodiscard]] std::string trimmed(const std::string& text);

/// An option whose value is a list, separated by commas, of what `parse` takes.
template <class Value, class Parse>
Option declare_list(Command& command, const std::string& name, const std::string& value_name,
                    const std::string& help, std::vector<Value>& values, Parse parse) {
  return command.option(name, value_name, help, [&values, parse](const std::string& text) {
    values.clear();
    for (std::size_t first = 0; first <= text.size();) {
      const std::size_t end = std::min(text.find(',', first), text.size());
      values.push_back(parse(trimmed(text.substr(first, end - first))));
      first = end + 1;
    }
  });
}

/// An integer option whose range the simulator checks.
void declare_count(Command& command, const std::string& name, const std::string& help, int& value);
/// Everything but the mesh.
void declare_routers(Command& command, noc::NetworkOptions& options);

/// Prints a lone run's facts with the summary. Of several runs it prints a table of the `columns`;
/// or as JSON, all their facts under "runs".
void print_study(const ReportArguments& report, const noc::StudyReport& study,
                 std::span<const std::string_view> columns);

}  // namespace fitlet::cli
