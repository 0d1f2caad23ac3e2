#include <fmt/format.h>

#include <sstream>
#include <stdexcept>

#include "../../../rtl/driver/fitlet_svm_driver.h"
#include "hardware/fpga/folder.hpp"
#include "hardware/fpga/steps.hpp"

namespace fitlet::fpga {
namespace {

using embedded::Status;

template <class... Words>
void append(std::string& image, Words... words) {
  (fmt::format_to(std::back_inserter(image), "{:x} ", static_cast<std::uint32_t>(words)), ...);
}

void end_line(std::string& image) { image.back() = '\n'; }

int status_register(const fixed::PairSolution<std::int32_t>& solution) {
  const int ending = solution.status == Status::ok        ? FITLET_SVM_CONVERGED
                     : solution.status == Status::stalled ? FITLET_SVM_STALLED
                                                          : FITLET_SVM_AT_LIMIT;
  return FITLET_SVM_LOADED | ending | (solution.overflowed ? FITLET_SVM_OVERFLOW : 0);
}

}  // namespace

void write_images(const fixed::Fit& fit, const Solutions& host,
                  const std::filesystem::path& folder) {
  const embedded::FixedSvmSettings& chosen = fit.settings;
  std::string settings = "// Each pair of classes: ROWS FEATURES C GAMMA_LOG2 EPSILON LIMIT\n";
  std::string rows = "// The stream that LOAD takes: each row's label and features\n";
  std::string expected =
      "// Each pair of classes: STATUS ITERATIONS BIAS, then each row's alpha F\n";
  for (std::size_t index = 0; index < host.size(); ++index) {
    const fixed::PairRows pair = fixed::rows_of(fit.problems, index);
    const fixed::PairSolution<std::int32_t>& solution = host[index];
    append(settings, pair.rows.size(), fit.features, chosen.c, chosen.gamma_log2, chosen.tolerance,
           chosen.iteration_limit > 0 ? chosen.iteration_limit
                                      : embedded::default_iteration_limit(pair.rows.size()));
    end_line(settings);
    append(expected, status_register(solution), solution.iterations, solution.bias);
    end_line(expected);
    for (std::size_t i = 0; i < pair.rows.size(); ++i) {
      append(rows, pair.signs[i] > 0);
      for (const std::int64_t input : std::span(fit.row(pair.rows[i]), fit.features)) {
        append(rows, input - chosen.format.least_input());
      }
      end_line(rows);
      append(expected, pair.signs[i] * solution.beta[i], solution.f[i]);
      end_line(expected);
    }
  }
  write_text(folder / "images/settings.hex", settings);
  write_text(folder / "images/rows.hex", rows);
  write_text(folder / "images/expected.hex", expected);
}

Solutions read_result(const fixed::Fit& fit, const std::filesystem::path& path) {
  std::istringstream words(read_text(path));
  const auto next = [&] {
    std::uint32_t word = 0;
    if (!(words >> std::hex >> word)) throw std::runtime_error(path.string() + " is cut short");
    return word;
  };
  Solutions solutions(fit.problems.pairs().size());
  for (std::size_t index = 0; index < solutions.size(); ++index) {
    fixed::PairSolution<std::int32_t>& solution = solutions[index];
    const std::uint32_t status = next();
    solution.status = (status & FITLET_SVM_CONVERGED) != 0 ? Status::ok
                      : (status & FITLET_SVM_STALLED) != 0 ? Status::stalled
                                                           : Status::iteration_limit;
    solution.overflowed = (status & FITLET_SVM_OVERFLOW) != 0;
    solution.iterations = next();
    solution.bias = static_cast<std::int32_t>(next());
    for (const std::int8_t sign : fixed::rows_of(fit.problems, index).signs) {
      solution.beta.push_back(sign * static_cast<std::int32_t>(next()));
      solution.f.push_back(static_cast<std::int32_t>(next()));
    }
  }
  return solutions;
}

}  // namespace fitlet::fpga
