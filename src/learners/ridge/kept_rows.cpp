#include "learners/ridge/kept_rows.hpp"

#include <utility>

namespace fitlet::ridge {

KeptRows::KeptRows(std::size_t features, std::size_t outputs, std::size_t capacity)
    : features_(features), outputs_(outputs), capacity_(capacity) {
  // A window far longer than the stream should cost only what the stream fills.
  constexpr std::size_t most_reserved = std::size_t{1} << 24U;
  values_.reserve(std::min(capacity, most_reserved / width()) * width());
}

RowView KeptRows::at(std::size_t age) const {
  const std::size_t slot = oldest_ + age;
  const double* const start =
      &values_[(dropped_ + (slot < capacity_ ? slot : slot - capacity_)) * width()];
  return {start, start + features_, start[width() - 1]};
}

void KeptRows::push(const RowView& row) {
  std::size_t slot = dropped_ + size();
  if (full()) {
    slot = std::exchange(oldest_, (oldest_ + 1) % capacity_);
  } else {
    values_.resize(values_.size() + width());
  }
  double* const targets = std::copy_n(row.x, features_, &values_[slot * width()]);
  *std::copy_n(row.y, outputs_, targets) = row.weight;
}

void KeptRows::drop(std::size_t count) {
  dropped_ += count;
  if (dropped_ > size()) put_in_order();
}

void KeptRows::put_in_order() {
  const auto start_of = [&](std::size_t slot) {
    return values_.begin() + static_cast<std::ptrdiff_t>(slot * width());
  };
  values_.erase(values_.begin(), start_of(std::exchange(dropped_, 0)));
  std::rotate(values_.begin(), start_of(std::exchange(oldest_, 0)), values_.end());
}

void KeptRows::insert_output(std::size_t position) {
  runtime::UnsetVector<double> wider;
  wider.reserve(values_.capacity() / width() * (width() + 1));
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (i % width() == features_ + position) wider.push_back(0.0);
    wider.push_back(values_[i]);
  }
  values_ = std::move(wider);
  ++outputs_;
}

void KeptRows::erase_output(std::size_t position) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (i % width() != features_ + position) values_[kept++] = values_[i];
  }
  values_.resize(kept);
  --outputs_;
}

Matrix KeptRows::to_matrix() const {
  if (values_.empty()) return {};
  Matrix rows = Matrix::unset(size(), width());
  std::rotate_copy(values_.begin() + static_cast<std::ptrdiff_t>(dropped_ * width()),
                   values_.begin() + static_cast<std::ptrdiff_t>((dropped_ + oldest_) * width()),
                   values_.end(), rows.values().begin());
  return rows;
}

}  // namespace fitlet::ridge
