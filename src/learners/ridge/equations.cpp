#include "learners/ridge/equations.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "learners/ridge/null_vectors.hpp"
#include "learners/ridge/pipeline.hpp"
#include "linalg/triangular.hpp"
#include "linalg/vectors.hpp"

namespace fitlet::ridge {
namespace {

/// The equations L'V = L'W of one model, as observations for another.
class Equations {
 public:
  Equations(const Core& source, std::span<const std::size_t> places)
      : places_(places),
        root_(source.inverse_root()),
        targets_(source.outputs(), source.features()),
        has_data_(source.features()) {
    const std::size_t n = source.features();
    for (std::size_t j = 0; j < n; ++j) {
      // d_j U_j'P U_j is the penalty's share of what equation j says.
      double share = 0.0;
      for (std::size_t i = 0; i <= j; ++i) share += source.penalty[i] * root_(j, i) * root_(j, i);
      has_data_[j] = share < 0.5;
    }
    linalg::invert_lower(root_.block(), runtime::Context(source.options.n_jobs));
    clear_rounding();
    for (std::size_t o = 0; o < source.outputs(); ++o) {
      std::copy_n(source.weights(o), n, targets_.row(o));
      linalg::multiply_lower_transposed(root_, targets_.row(o));
    }
  }

  /// Passes on the equations that hold data, or else those that are mostly penalty.
  void pass_on(Pipeline& pipeline, std::size_t features, bool with_data) const {
    const runtime::Context context;
    std::vector<double> x(features);
    std::vector<double> y(targets_.rows());
    // Equation j has the features from j on. Taken from the last, each brings in one new feature,
    // so none has more than one wild cell.
    for (std::size_t j = root_.rows(); j-- > 0;) {
      if (has_data_[j] != with_data) continue;
      context.poll();
      for (std::size_t i = j; i < root_.rows(); ++i) {
        if (places_[i] != no_place) x[places_[i]] = root_(i, j);
      }
      for (std::size_t o = 0; o < y.size(); ++o) y[o] = targets_(o, j);
      pipeline.observe(x.data(), y.data(), {}, nullptr);
    }
  }

 private:
  /// Rounding in place of a zero would pass for data in a feature that has had none so far.
  void clear_rounding() {
    const std::size_t n = root_.rows();
    std::vector<double> norms(n);
    // Each equation's largest term, over the norm of that term's feature.
    std::vector<double> sizes(n);
    for (std::size_t i = 0; i < n; ++i) {
      norms[i] = std::sqrt(linalg::dot(root_.row(i), root_.row(i), i + 1));
      for (std::size_t j = 0; j <= i; ++j)
        sizes[j] = std::max(sizes[j], std::fabs(root_(i, j)) / norms[i]);
    }
    for (std::size_t i = 0; i < n; ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        if (has_data_[j] && std::fabs(root_(i, j)) <= collinearity_tolerance * sizes[j] * norms[i])
          root_(i, j) = 0.0;
      }
    }
  }

  std::span<const std::size_t> places_;
  PaddedMatrix root_;
  PaddedMatrix targets_;
  std::vector<bool> has_data_;
};

/// Learns the other model's means as one row, with the weight of all its rows.
void add_means(Core& core, const Core& other, std::span<const std::size_t> places) {
  const Observation row = embedded::observe_row(core.weight_sum, other.weight_sum, 1.0, true);
  if (!core.options.fit_intercept) return;
  std::vector<double> x(core.features());
  std::vector<double> y(core.outputs());
  // The row holds the high parts. Moving the origin for its duration makes the low parts count.
  const auto move_origin = [&](double sign) {
    for (std::size_t j = 0; j < other.features(); ++j) {
      if (places[j] == no_place) continue;
      x[places[j]] = other.arrays.mean_high[j];
      embedded::move_mean(core.arrays.mean_high[places[j]], core.arrays.mean_low[places[j]],
                          sign * other.arrays.mean_low[j]);
    }
    for (std::size_t o = 0; o < core.outputs(); ++o) {
      OutputState& output = core.arrays.outputs[o];
      y[o] = other.arrays.outputs[o].mean_high;
      embedded::move_mean(output.mean_high, output.mean_low,
                          sign * other.arrays.outputs[o].mean_low);
    }
  };
  move_origin(-1.0);
  core.observe(x.data(), y.data(), row, nullptr);
  move_origin(1.0);
}

}  // namespace

void add_rows_of(Core& core, const Core& other, std::span<const std::size_t> places) {
  const runtime::Context context;
  const Equations equations(other, places);
  Pipeline pipeline(core, 2 * other.features());
  // The data go first, since the careful sweep takes all that is not data for this model's penalty.
  equations.pass_on(pipeline, core.features(), true);
  pipeline.finish();
  add_means(core, other, places);
  equations.pass_on(pipeline, core.features(), false);
  // The equations brought the other model's penalty, so this one's goes.
  for (std::size_t j = 0; j < other.features(); ++j) {
    if (places[j] == no_place) continue;
    context.poll();
    core.add_penalty(pipeline, places[j], -core.penalty[places[j]]);
    core.penalty[places[j]] = other.penalty[j];
  }
  pipeline.finish();

  for (std::size_t o = 0; o < core.outputs(); ++o) {
    OutputState& output = core.arrays.outputs[o];
    output.objective = std::max(0.0, output.objective + other.arrays.outputs[o].objective);
    output.spread += other.arrays.outputs[o].spread;
  }
  core.rows_seen += other.rows_seen;
  project_out_null_vectors(core);
}

}  // namespace fitlet::ridge
