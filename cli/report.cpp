#include "report.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "fitlet/text.hpp"
#include "outputs.hpp"

namespace fitlet::cli {
namespace {

using Json = nlohmann::ordered_json;

/// Six digits, with a sign, a point and an exponent.
constexpr std::size_t number_width = 12;

std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string as_text(bool value) { return value ? "yes" : "no"; }
std::string as_text(std::int64_t value) { return fmt::to_string(value); }
std::string as_text(double value) { return fmt::format("{:.6g}", value); }
std::string as_text(const std::string& value) { return value; }
std::string as_text(const std::vector<std::string>& values) { return data::quote_some(values); }
std::string as_text(const CountTable& rows) { return fmt::format("{}", rows); }

/// Those of a multi-label LIBSVM file that are predicted.
std::vector<std::string> chosen_labels(const Schema& schema, std::span<const double> predicted) {
  std::vector<std::string> labels;
  for (std::size_t output = 0; output < predicted.size(); ++output) {
    if (predicted[output] != 0.0) labels.push_back(schema.labels[output]);
  }
  return labels;
}

void append_numbers(std::span<const double> values, std::string& text) {
  std::array<char, 32> digits{};
  for (std::size_t output = 0; output < values.size(); ++output) {
    if (output > 0) text += ',';
    text.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), values[output]));
  }
}

/// By score and by feature. Json would search its keys for each new one.
std::string json_object(const Coefficients& linear, const Matrix& values) {
  std::vector<std::string> scores;
  for (std::size_t k = 0; k < linear.scores.size(); ++k) {
    std::vector<std::string> named;
    named.reserve(linear.features.size());
    for (std::size_t j = 0; j < linear.features.size(); ++j)
      named.push_back(dump(linear.features[j]) + ':' + dump(values(k, j)));
    scores.push_back(fmt::format("{}:{{{}}}", dump(linear.scores[k]), fmt::join(named, ",")));
  }
  return fmt::format("{{{}}}", fmt::join(scores, ","));
}

/// To follow other members.
std::string json_members(const Coefficients& linear) {
  std::vector<std::string> intercept;
  intercept.reserve(linear.scores.size());
  for (std::size_t k = 0; k < linear.scores.size(); ++k)
    intercept.push_back(dump(linear.scores[k]) + ':' + dump(linear.intercept[k]));
  return fmt::format(
      R"(,"coef":{},"intercept":{{{}}}{})", json_object(linear, linear.coef),
      fmt::join(intercept, ","),
      linear.coef_std.rows() > 0 ? R"(,"coef_std":)" + json_object(linear, linear.coef_std) : "");
}

/// A member with a list of rows for each score, to follow other members.
std::string json_member(std::string_view name, const Coefficients& linear,
                        std::span<const Matrix> tables) {
  std::vector<std::string> scores;
  for (std::size_t k = 0; k < tables.size(); ++k) {
    Json rows = Json::array();
    for (std::size_t row = 0; row < tables[k].rows(); ++row)
      rows.push_back(std::vector(tables[k].row(row).begin(), tables[k].row(row).end()));
    scores.push_back(dump(linear.scores[k]) + ':' + dump(rows));
  }
  return scores.empty() ? "" : fmt::format(R"(,"{}":{{{}}})", name, fmt::join(scores, ","));
}

/// A table for each score, with a column for each feature.
std::string tables_of(std::string_view name, const Coefficients& linear,
                      std::span<const Matrix> tables) {
  std::size_t width = number_width;
  for (const std::string& feature : linear.features) width = std::max(width, feature.size());
  std::string text;
  for (std::size_t k = 0; k < tables.size(); ++k) {
    text += fmt::format("\n{} for {}\n{:>{}}\n", name, linear.scores[k],
                        fmt::join(linear.features, "  "), width);
    for (std::size_t row = 0; row < tables[k].rows(); ++row)
      text += fmt::format("{:>{}.6g}\n", fmt::join(tables[k].row(row), "  "), width);
  }
  return text;
}

/// A line for each feature and a column for each score, or a line for each group and a column for
/// each feature. A standard error stands to the right of its coefficient.
std::string table_of(const Coefficients& linear) {
  constexpr std::string_view title = "coefficients";
  std::vector<std::string> terms = linear.features;
  terms.emplace_back("(intercept)");
  const std::vector<std::string>& lines = linear.by_group ? linear.scores : terms;
  const std::vector<std::string>& columns = linear.by_group ? terms : linear.scores;
  std::size_t width = title.size();
  for (const std::string& name : lines) width = std::max(width, name.size());

  std::string text = "\n";
  const auto add_line = [&](std::string_view name, const auto& cells) {
    text += fmt::format("{:<{}}", name, width);
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const auto [value, error] = cells(column);
      text += fmt::format("  {:>{}}", value, std::max(number_width, columns[column].size()));
      if (linear.coef_std.rows() > 0) text += fmt::format("  {:>{}}", error, number_width);
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  };
  using Cells = std::pair<std::string, std::string>;
  add_line(title, [&](std::size_t column) {
    return Cells(columns[column],
                 linear.by_group && column == linear.features.size() ? "" : "std error");
  });
  for (std::size_t line = 0; line < lines.size(); ++line) {
    add_line(lines[line], [&](std::size_t column) {
      const auto [k, j] = linear.by_group ? std::pair(line, column) : std::pair(column, line);
      if (j == linear.features.size()) return Cells(as_text(linear.intercept[k]), "");
      return Cells(as_text(linear.coef(k, j)),
                   linear.coef_std.rows() > 0 ? as_text(linear.coef_std(k, j)) : "");
    });
  }
  return text;
}

}  // namespace

void ReportArguments::declare(Command& command) {
  command.group("Output");
  command.flag("--json", "Print the result as one JSON object", json);
  command.flag("-q,--quiet", "Print only errors and warnings on stderr", status.quiet);
}

void ReportArguments::print(const Facts& facts, const std::optional<Coefficients>& linear,
                            const PosteriorTables& posterior) const {
  if (json) {
    Json object = Json::object();
    for (const auto& fact : facts) {
      std::visit([&](const auto& value) { object[fact.first] = value; }, fact.second);
    }
    std::string text = dump(object);
    if (linear)
      text.insert(text.size() - 1, json_members(*linear) +
                                       json_member("covariance", *linear, posterior.covariance) +
                                       json_member("draws", *linear, posterior.draws));
    return cli::print(text + '\n');
  }
  std::size_t width = 0;
  for (const auto& fact : facts) width = std::max(width, fact.first.size());
  for (const auto& [name, fact] : facts) {
    cli::print(fmt::format("{:<{}}  {}\n", name, width, fact_text(fact)));
  }
  if (linear)
    cli::print(table_of(*linear) + tables_of("covariance", *linear, posterior.covariance) +
               tables_of("draws", *linear, posterior.draws));
}

std::string fact_text(const Fact& fact) {
  return std::visit([](const auto& value) { return as_text(value); }, fact);
}

void ReportArguments::save_and_print(const Model& model, const std::filesystem::path& output,
                                     const Facts& more) const {
  const auto report = [&] {
    Facts facts = model.describe();
    for (const auto& [name, fact] : more) set_fact(facts, name, fact);
    set_fact(facts, "seconds", status.seconds());
    print(facts);
    flush_output();
  };
  if (output.empty()) return report();
  claim_output(output).save(model, report);
  status.say("saved " + output.string());
  say_rows_held(status, model, output);
}

void say_rows_held(const Status& status, const Model& model, const std::filesystem::path& file) {
  if (model.holds_training_rows())
    status.say(file.string() + " holds training rows, so share it only as you would the data");
}

void set_fact(Facts& facts, const std::string& name, Fact value) {
  const auto found = std::ranges::find(facts, name, &Facts::value_type::first);
  if (found == facts.end()) {
    facts.emplace_back(name, std::move(value));
  } else {
    found->second = std::move(value);
  }
}

void append_prediction(const Schema& schema, std::span<const double> predicted, std::string& text) {
  if (schema.labels.empty()) return append_numbers(predicted, text);
  const auto start = std::ssize(text);
  text += schema.task == Task::classify
              ? schema.label_of(predicted[0])
              : fmt::format("{}", fmt::join(chosen_labels(schema, predicted), ","));
  std::replace(text.begin() + start, text.end(), '\n', ' ');
}

void append_json_prediction(const Schema& schema, std::span<const double> predicted,
                            std::string& text) {
  if (schema.task == Task::classify) {
    text += dump(schema.label_of(predicted[0]));
  } else if (!schema.labels.empty()) {
    text += dump(chosen_labels(schema, predicted));
  } else if (predicted.size() == 1) {
    text += dump(predicted[0]);
  } else {
    text += dump(std::vector(predicted.begin(), predicted.end()));
  }
}

}  // namespace fitlet::cli
