#include "fitlet/folds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "fitlet/error.hpp"
#include "learners/common/shuffle.hpp"
#include "linalg/rows.hpp"
#include "platform/memory.hpp"

namespace fitlet {

std::vector<Fold> make_folds(std::span<const double> y, const FoldOptions& options,
                             std::span<const double> weights) {
  if (!weights.empty() && weights.size() != y.size()) {
    throw InvalidInput(
        fmt::format("y has {} rows, but sample_weight has {}", y.size(), weights.size()));
  }
  const auto counts = [&](std::size_t row) { return weights.empty() || weights[row] != 0; };
  const std::size_t counted = y.size() - static_cast<std::size_t>(std::ranges::count(weights, 0.0));
  if (options.count < 2 || options.count > counted) {
    throw InvalidInput(fmt::format("the number of folds must be from 2 to the {} rows, got {}",
                                   counted, options.count));
  }
  linalg::require_valid_values(MatrixView(y.data(), y.size(), 1), "y");
  platform::require_memory(4.0 * static_cast<double>(options.count) * static_cast<double>(y.size()),
                           "the folds", "use fewer");
  std::map<double, std::size_t> group_of;
  std::vector<std::vector<std::size_t>> groups;
  for (std::size_t row = 0; row < y.size(); ++row) {
    if (!counts(row)) continue;
    const auto [known, is_new] = group_of.emplace(options.stratify ? y[row] : 0, groups.size());
    if (is_new) groups.emplace_back();
    groups[known->second].push_back(row);
  }

  // Dealing the rows out in turn, class after class, says how many of each class a fold gets.
  std::vector<std::size_t> fold_of(y.size());
  std::mt19937_64 random(options.random_state);
  std::size_t dealt = 0;
  for (const std::vector<std::size_t>& rows : groups) {
    std::vector<std::size_t> hands(rows.size());
    for (std::size_t& hand : hands) hand = dealt++ % options.count;
    std::ranges::sort(hands);
    if (options.shuffle) learners::shuffle(std::span(hands), random);
    for (std::size_t i = 0; i < rows.size(); ++i) fold_of[rows[i]] = hands[i];
  }

  std::vector<Fold> folds(options.count);
  for (std::size_t index = 0; index < folds.size(); ++index) {
    for (std::uint32_t row = 0; row < y.size(); ++row) {
      if (counts(row))
        (fold_of[row] == index ? folds[index].test : folds[index].train).push_back(row);
    }
  }
  return folds;
}

}  // namespace fitlet
