// read_file PATH SECONDS: reads it for that long, and prints the best time, its rows, and the sum
// of its values.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <string>
#include <tuple>

#include "fitlet/data.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using Clock = std::chrono::steady_clock;
  if (argc != 3) return 2;
  // A first run may mostly wait for a virtual machine to get its memory.
  std::ignore = fitlet::read_training_data(argv[1]);
  const auto deadline = Clock::now() + std::chrono::duration<double>(std::stod(argv[2]));
  auto best = Clock::duration::max();
  while (true) {
    const auto start = Clock::now();
    const fitlet::Dataset data = fitlet::read_training_data(argv[1]);
    best = std::min(best, Clock::now() - start);
    if (Clock::now() < deadline) continue;

    const auto* const sparse = std::get_if<fitlet::SparseMatrix>(&data.rows.x);
    const std::span<const double> values =
        sparse != nullptr ? sparse->values : std::get<fitlet::Matrix>(data.rows.x).values();
    fmt::print("{} {} {}\n", std::chrono::duration<double>(best).count(), data.rows.size(),
               std::reduce(values.begin(), values.end()));
    return 0;
  }
}
