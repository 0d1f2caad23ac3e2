#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "fitlet/data.hpp"
#include "fitlet/facts.hpp"
#include "fitlet/noc.hpp"

// Series of simulations, with their results as named facts: what `fitlet noc` reports.
namespace fitlet::noc {

struct RunReport {
  Facts facts;
  std::vector<LinkUse> links;
};

struct StudyReport {
  std::vector<RunReport> runs;
  Facts summary;
  std::vector<std::string> warnings;
};

/// Simulates the traffic at each of `loads`, or if there are none, at those of sweep_load().
/// `progress` gets the share of all loads that is done, or in a sweep the load.
[[nodiscard]] StudyReport study_traffic(TrafficOptions options, std::span<const double> loads,
                                        const Progress& progress = {});

/// Online ridge on every combination of algorithm, mesh and size of L2.
struct RidgeStudy {
  /// The rest of each chip.
  ChipOptions chip{};
  std::vector<Algorithm> algorithms = {Algorithm::paper};
  std::vector<Mesh> meshes = {chip.network.mesh};
  std::vector<std::int64_t> l2_sizes = {chip.l2};
  /// The rows to learn, from the top of the file.
  std::size_t rows = 100;
  double alpha = 1.0;
};

/// The study's rows of a file, dense. As in the paper, each class or label is an output with
/// targets +1 and -1. Throws InvalidInput as soon as they pass what one of the chips can hold.
[[nodiscard]] Dataset read_study_rows(const RidgeStudy& study, const std::filesystem::path& path,
                                      const DataOptions& options = {});

/// Runs up to `n_jobs` simulations at a time. Speedups are relative to the first combination.
[[nodiscard]] StudyReport study_ridge(const RidgeStudy& study, const Matrix& x, const Matrix& y,
                                      int n_jobs = 0, const Progress& progress = {});

/// In the largest unit that divides it, such as "512KB". The units are powers of 1024.
[[nodiscard]] std::string size_text(std::int64_t bytes);

}  // namespace fitlet::noc
