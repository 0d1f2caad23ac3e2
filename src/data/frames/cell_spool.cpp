#include "data/frames/cell_spool.hpp"

#include <array>
#include <numeric>
#include <span>

namespace fitlet::data {
namespace {

/// The rows, the words and the characters.
using Sizes = std::array<std::size_t, 3>;

}  // namespace

void CellSpool::write(const Cells& cells) {
  const Sizes sizes = {cells.rows(), cells.words.size(), cells.characters.size()};
  file_.write(std::as_bytes(std::span(sizes)));
  file_.write(std::as_bytes(std::span(cells.values).first(cells.rows() * cells.columns)));
  file_.write(std::as_bytes(std::span(cells.words)));
  file_.write(std::as_bytes(std::span(cells.characters)));
  rows_ += cells.rows();
}

bool CellSpool::rewind() {
  rows_read_ = 0;
  return file_.rewind();
}

void CellSpool::read(Cells& cells) {
  const auto read_into = [&](auto& items, std::size_t count) {
    items.resize(count);
    file_.read(std::as_writable_bytes(std::span(items)));
  };
  Sizes sizes{};
  file_.read(std::as_writable_bytes(std::span(sizes)));
  const auto [rows, words, characters] = sizes;
  read_into(cells.values, rows * cells.columns);
  read_into(cells.words, words);
  read_into(cells.characters, characters);
  cells.lines.resize(rows);
  std::iota(cells.lines.begin(), cells.lines.end(), rows_read_ + 1);
  rows_read_ += rows;
}

}  // namespace fitlet::data
