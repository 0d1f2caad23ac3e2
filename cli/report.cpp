#include "report.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "fitlet/text.hpp"

namespace fitlet::cli {
namespace {

using Json = nlohmann::ordered_json;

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

}  // namespace

void ReportArguments::declare(Command& command) {
  command.group("Output");
  command.flag("--json", "Print the result as one JSON object", json);
  command.flag("-q,--quiet", "Print only errors and warnings on stderr", status.quiet);
}

void ReportArguments::print(const Facts& facts) const {
  if (json) {
    Json object = Json::object();
    for (const auto& fact : facts) {
      std::visit([&](const auto& value) { object[fact.first] = value; }, fact.second);
    }
    return cli::print(dump(object) + '\n');
  }
  std::size_t width = 0;
  for (const auto& fact : facts) width = std::max(width, fact.first.size());
  for (const auto& [name, fact] : facts) {
    cli::print(fmt::format("{:<{}}  {}\n", name, width, fact_text(fact)));
  }
}

std::string fact_text(const Fact& fact) {
  return std::visit([](const auto& value) { return as_text(value); }, fact);
}

void ReportArguments::save_and_print(const Model& model, const std::filesystem::path& output,
                                     const Facts& more) const {
  if (!output.empty()) {
    model.save(output);
    status.say("saved " + output.string());
  }
  Facts facts = model.describe();
  for (const auto& [name, fact] : more) set_fact(facts, name, fact);
  set_fact(facts, "seconds", status.seconds());
  print(facts);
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
