#include "learners/common/pairs.hpp"

#include <algorithm>
#include <cmath>

namespace fitlet::learners {

void one_against_rest(std::span<const double> decisions, std::span<double> scores,
                      std::vector<double>& scratch) {
  const std::size_t classes = scores.size();
  std::vector<double>& sums = scratch;
  sums.assign(classes, 0.0);
  std::ranges::fill(scores, 0.0);
  for (std::size_t first = 0, pair = 0; first < classes; ++first) {
    double votes = scores[first];
    double sum = sums[first];
    for (std::size_t second = first + 1; second < classes; ++second, ++pair) {
      const double won = decisions[pair] >= 0 ? 1 : 0;
      votes += won;
      sum += decisions[pair];
      scores[second] += 1 - won;
      sums[second] -= decisions[pair];
    }
    scores[first] = votes + sum / (3 * (std::abs(sum) + 1));
  }
}

}  // namespace fitlet::learners
