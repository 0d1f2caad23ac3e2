#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "noc.hpp"

namespace fitlet::cli {
namespace {

using Json = nlohmann::ordered_json;

void add_facts(const Facts& facts, Json& object) {
  for (const auto& fact : facts) {
    std::visit([&](const auto& value) { object[fact.first] = value; }, fact.second);
  }
}

Json as_json(const noc::RunReport& run) {
  Json object;
  add_facts(run.facts, object);
  Json& links = object["links"] = Json::array();
  for (const noc::LinkUse& link : run.links) {
    links.push_back({{"from", link.from}, {"to", link.to}, {"use", link.use}});
  }
  return object;
}

void print_table(const std::vector<noc::RunReport>& runs,
                 std::span<const std::string_view> columns) {
  std::vector<std::string> lines(1 + runs.size());
  for (const std::string_view column : columns) {
    std::vector<std::string> cells = {std::string(column)};
    for (const noc::RunReport& run : runs) {
      const auto found = std::ranges::find(run.facts, column, &Facts::value_type::first);
      cells.push_back(found == run.facts.end() ? "-" : fact_text(found->second));
    }
    const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
    for (std::size_t line = 0; line < lines.size(); ++line) {
      lines[line] += fmt::format("{:>{}}", cells[line], lines[line].empty() ? width : width + 2);
    }
  }
  for (const std::string& line : lines) print(line + '\n');
}

}  // namespace

void print_study(const ReportArguments& report, const noc::StudyReport& study,
                 std::span<const std::string_view> columns) {
  const std::vector<noc::RunReport>& runs = study.runs;
  Facts summary = study.summary;
  summary.emplace_back("seconds", report.status.seconds());
  if (report.json) {
    Json object;
    if (runs.size() == 1) {
      object = as_json(runs[0]);
    } else {
      for (const noc::RunReport& run : runs) object["runs"].push_back(as_json(run));
    }
    add_facts(summary, object);
    print(object.dump() + '\n');
  } else if (runs.size() == 1) {
    Facts facts = runs[0].facts;
    for (const auto& [name, fact] : summary) set_fact(facts, name, fact);
    report.print(facts);
  } else {
    print_table(runs, columns);
    print("\n");
    report.print(summary);
  }
}

}  // namespace fitlet::cli
