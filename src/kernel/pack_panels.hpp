#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "kernel/kernel_space.hpp"
#include "runtime/threads.hpp"

namespace fitlet::kernel {

/// Packs rows of `depth` values that need no conversion. copy(row, values) writes a row, and may
/// write its padding up to a cache line. The last row also fills the rest of its panel.
template <class Copy>
void pack_panels(std::span<const RowIndex> rows, std::size_t depth, KernelPoints<float>& out,
                 const runtime::Context& context, const Copy& copy) {
  constexpr std::size_t width = panel_width<float>;
  constexpr std::size_t group = runtime::padded<float>(1);
  const std::size_t panels = runtime::divide_up(rows.size(), width);
  float* const packed = out.reserve_panels(panels, depth);
  out.count = rows.size();
  out.terms.assign(panels * width, 0);
  const auto transpose = kernel_steps<float>().transpose;
  const runtime::Context team =
      context.for_work(load_cost * static_cast<double>(rows.size() * depth));
  runtime::for_each_share(panels, team, [&](std::size_t begin, std::size_t end, std::size_t) {
    runtime::UnsetVector<float> storage(group * runtime::padded<float>(depth));
    const BlockOf<float> block{storage.data(), group, depth, runtime::padded<float>(depth)};
    for (std::size_t first = begin * width; first < end * width; first += group) {
      for (std::size_t r = 0; r < group; ++r) {
        copy(rows[std::min(first + r, rows.size() - 1)], block.row(r));
      }
      transpose(block, packed + first / width * width * depth + first % width, width);
    }
  });
}

}  // namespace fitlet::kernel
