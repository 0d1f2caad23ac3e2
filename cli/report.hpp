#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "command.hpp"
#include "console.hpp"
#include "fitlet/coefficients.hpp"
#include "fitlet/model.hpp"

namespace fitlet::cli {

/// What covariances_of() and draws_of() give, if that was asked for.
struct PosteriorTables {
  std::vector<Matrix> covariance;
  std::vector<Matrix> draws;
};

/// --json and --quiet.
struct ReportArguments {
  bool json = false;
  Status status;

  void declare(Command& command);

  /// Prints one JSON object, or one aligned line for each fact.
  void print(const Facts& facts, const std::optional<Coefficients>& linear = {},
             const PosteriorTables& posterior = {}) const;

  /// Saves the model unless `output` is empty, and prints its facts and `more`. Call it last:
  /// it replaces the file only once the report is out, so a run that fails has replaced nothing.
  void save_and_print(const Model& model, const std::filesystem::path& output,
                      const Facts& more = {}) const;
};

/// Says so if the file that `model` was saved to holds training rows.
void say_rows_held(const Status& status, const Model& model, const std::filesystem::path& file);

[[nodiscard]] std::string fact_text(const Fact& fact);

/// Replaces the fact of that name, or adds it.
void set_fact(Facts& facts, const std::string& name, Fact value);

/// Appends one row of Model::predict(): a label as the user wrote it, or comma-separated values.
/// It has no line break.
void append_prediction(const Schema& schema, std::span<const double> predicted, std::string& text);
/// The same as a JSON value.
void append_json_prediction(const Schema& schema, std::span<const double> predicted,
                            std::string& text);

}  // namespace fitlet::cli
