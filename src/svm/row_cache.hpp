#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "svm/kernel_matrix.hpp"

namespace fitlet::svm {

/// A square kernel matrix whose rows are computed when first needed. There is room for all of
/// them, in the order of their arrival, so that unused room is never touched.
template <class T>
class RowCache {
 public:
  static std::size_t stride_for(std::size_t size) {
    return compute::round_up(size, compute::panel_width<T>) + compute::padded<T>(1);
  }

  /// `room` holds size * stride_for(size) values.
  RowCache(std::size_t size, T* room, RowFiller<T> filler)
      : rows_(size), room_(room), filler_(std::move(filler)) {}

  /// The cache of some of `parent`'s variables, which it copies its rows from.
  RowCache(RowCache& parent, std::span<const Row> variables)
      : RowCache(variables.size(), parent.room_ + parent.size() * stride_for(parent.size()),
                 [&parent, variables](std::span<const Row> wanted, compute::BlockOf<T> out) {
                   parent.copy_rows(variables, wanted, out);
                 }) {}

  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  [[nodiscard]] std::size_t filled() const { return filled_; }

  /// Null if the row has not been filled.
  [[nodiscard]] const T* operator[](std::size_t variable) const { return rows_[variable]; }

  /// None of `variables` has a row yet.
  void fill(std::span<const Row> variables) {
    const std::size_t stride = stride_for(size());
    const compute::BlockOf<T> block{room_ + filled_ * stride, variables.size(), size(), stride};
    filler_(variables, block);
    for (std::size_t i = 0; i < variables.size(); ++i) rows_[variables[i]] = block.row(i);
    filled_ += variables.size();
  }

  /// Replaces what has been filled by the whole matrix, which write(block) provides.
  template <class Write>
  void fill_all(const Write& write) {
    const compute::BlockOf<T> block{room_, size(), size(), stride_for(size())};
    write(block);
    for (std::size_t i = 0; i < size(); ++i) rows_[i] = block.row(i);
    filled_ = size();
  }

 private:
  void copy_rows(std::span<const Row> variables, std::span<const Row> wanted,
                 compute::BlockOf<T> out) {
    missing_.clear();
    for (const Row place : wanted) {
      if (!rows_[variables[place]]) missing_.push_back(variables[place]);
    }
    if (!missing_.empty()) fill(missing_);
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const T* row = rows_[variables[wanted[i]]];
      for (std::size_t j = 0; j < variables.size(); ++j) out.row(i)[j] = row[variables[j]];
    }
  }

  std::vector<const T*> rows_;
  std::vector<Row> missing_;
  std::size_t filled_ = 0;
  T* room_;
  RowFiller<T> filler_;
};

}  // namespace fitlet::svm
