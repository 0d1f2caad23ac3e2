#include "learners/svm/smo_passes.hpp"

#include <limits>

#include "linalg/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learners/svm/smo_passes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fitlet::svm::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vec = hn::Vec<Tag<T>>;
template <class T>
constexpr std::size_t lanes = hn::MaxLanes(Tag<T>());
template <class T>
constexpr T infinity = std::numeric_limits<T>::infinity();

// Finds the largest of a run of vectors, and the last place that has it.
template <class T>
struct Largest {
  using Index = hn::RebindToSigned<Tag<T>>;

  HWY_INLINE explicit Largest(std::size_t first)
      : values(hn::Set(Tag<T>(), -infinity<T>)),
        places(hn::Set(Index(), static_cast<hn::TFromD<Index>>(first))),
        starts(places) {}

  HWY_INLINE void see(Vec<T> next) {
    places = hn::IfThenElse(hn::RebindMask(Index(), hn::Ge(next, values)), starts, places);
    values = hn::Max(values, next);
    starts = hn::Add(starts, hn::Set(Index(), lanes<T>));
  }

  [[nodiscard]] HWY_INLINE T value() const { return hn::GetLane(hn::MaxOfLanes(Tag<T>(), values)); }

  [[nodiscard]] HWY_INLINE std::size_t place() const {
    const auto has_it = hn::RebindMask(Index(), hn::Eq(values, hn::MaxOfLanes(Tag<T>(), values)));
    const auto candidates = hn::IfThenElseZero(has_it, hn::Add(places, hn::Iota(Index(), 0)));
    return static_cast<std::size_t>(hn::GetLane(hn::MaxOfLanes(Index(), candidates)));
  }

  Vec<T> values;
  hn::Vec<Index> places;
  hn::Vec<Index> starts;
};

template <class T>
SmoScan<T> update_and_scan(const SmoArrays<T>& arrays, std::size_t first, std::size_t last, T step,
                           const T* raised, const T* lowered) {
  const Tag<T> d;
  const auto [gradients, rise, fall, diagonal] = arrays;
  const auto steps = hn::Set(d, step);
  const auto blocked = hn::Set(d, infinity<T>);
  Largest<T> best(first);
  auto least = blocked;
  std::size_t i = first;
  for (; i + lanes<T> <= last; i += lanes<T>) {
    const auto change = hn::Sub(hn::LoadU(d, raised + i), hn::LoadU(d, lowered + i));
    const auto gradient = hn::NegMulAdd(steps, change, hn::LoadU(d, gradients + i));
    hn::StoreU(gradient, d, gradients + i);
    best.see(hn::Add(gradient, hn::LoadU(d, rise + i)));
    least = hn::Min(least, hn::Add(gradient, hn::LoadU(d, fall + i)));
  }
  if (i < last) {
    const auto live = hn::FirstN(d, last - i);
    const auto change = hn::Sub(hn::LoadU(d, raised + i), hn::LoadU(d, lowered + i));
    const auto gradient =
        hn::NegMulAdd(steps, hn::IfThenElseZero(live, change), hn::LoadU(d, gradients + i));
    hn::StoreU(gradient, d, gradients + i);
    best.see(hn::IfThenElse(live, hn::Add(gradient, hn::LoadU(d, rise + i)), hn::Neg(blocked)));
    least =
        hn::Min(least, hn::IfThenElse(live, hn::Add(gradient, hn::LoadU(d, fall + i)), blocked));
  }
  return {best.value(), hn::GetLane(hn::MinOfLanes(d, least)), best.place()};
}

template <class T>
HWY_INLINE Vec<T> pair_gains(const SmoArrays<T>& arrays, std::size_t i, Vec<T> best_rise,
                             Vec<T> riser_diagonal, const T* row) {
  const Tag<T> d;
  const auto fall = hn::Add(hn::LoadU(d, arrays.gradient + i), hn::LoadU(d, arrays.fall + i));
  const auto gap = hn::Sub(best_rise, fall);
  const auto diagonals = hn::Add(riser_diagonal, hn::LoadU(d, arrays.diagonal + i));
  const auto curvature = hn::Max(hn::NegMulAdd(hn::Set(d, 2), hn::LoadU(d, row + i), diagonals),
                                 hn::Set(d, static_cast<T>(least_curvature)));
  return hn::Div(hn::Mul(gap, hn::Abs(gap)), curvature);
}

template <class T>
std::size_t best_partner(const SmoArrays<T>& arrays, std::size_t first, std::size_t last,
                         const SmoScan<T>& scan, const T* row) {
  const Tag<T> d;
  const auto best_rise = hn::Set(d, scan.best_rise);
  const auto riser_diagonal = hn::Set(d, arrays.diagonal[scan.riser]);
  Largest<T> best(first);
  std::size_t i = first;
  for (; i + lanes<T> <= last; i += lanes<T>) {
    best.see(pair_gains(arrays, i, best_rise, riser_diagonal, row));
  }
  if (i < last) {
    best.see(hn::IfThenElse(hn::FirstN(d, last - i),
                            pair_gains(arrays, i, best_rise, riser_diagonal, row),
                            hn::Set(d, -infinity<T>)));
  }
  return best.place();
}

template <class T>
constexpr SmoPasses<T> passes = {update_and_scan<T>, best_partner<T>};

}  // namespace

const SmoPasses<float>* float_smo_passes() { return &passes<float>; }
const SmoPasses<double>* double_smo_passes() { return &passes<double>; }

}  // namespace fitlet::svm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitlet::svm {

template <>
const SmoPasses<float>& smo_passes() {
  return *FITLET_DISPATCH(float_smo_passes)();
}

template <>
const SmoPasses<double>& smo_passes() {
  return *FITLET_DISPATCH(double_smo_passes)();
}

}  // namespace fitlet::svm
#endif
