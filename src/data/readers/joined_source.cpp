#include <fmt/format.h>

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "data/readers/source.hpp"
#include "fitlet/error.hpp"
#include "fitlet/options.hpp"

namespace fitlet::data {
namespace {

class JoinedSource final : public CellSource {
 public:
  JoinedSource(std::unique_ptr<CellSource> data, std::unique_ptr<CellSource> labels, bool whole)
      : data_(std::move(data)), labels_(std::move(labels)), whole_(whole) {
    heading_ = data_->heading();
    heading_.needs_labels = false;
    const Heading& added = labels_->heading();
    if (heading_.sparse) {
      throw InvalidInput(heading_.source + ": a LIBSVM file has its own labels; drop " +
                         spelled("labels"));
    }
    if (heading_.rows && added.rows && heading_.rows != added.rows) {
      refuse_count(*added.rows < *heading_.rows);
    }
    const bool named = !heading_.names.back().empty();
    first_label_ = added.row_names ? 1 : 0;
    heading_.label_columns = added.columns() - first_label_;
    heading_.types.resize(heading_.columns());
    for (std::size_t column = first_label_; column < added.columns(); ++column) {
      heading_.names.push_back(named ? added.names[column] : "");
      heading_.types.push_back(added.type(column));
    }
    heading_.description += ", labels from " + added.source;
  }

  [[nodiscard]] const TableLayout* table() const override { return data_->table(); }

  void select(std::vector<CellUse> uses, const std::vector<std::size_t>& /*optional*/) override {
    std::vector<CellUse> label_uses(first_label_, CellUse::skip);
    const std::size_t own = data_->heading().columns();
    label_uses.insert(label_uses.end(), uses.begin() + static_cast<std::ptrdiff_t>(own),
                      uses.end());
    uses.resize(own);
    data_->select(std::move(uses), {});
    labels_->select(std::move(label_uses), {});
  }

  void cut(Piece& piece) override { data_->cut(piece); }
  void parse(Piece& piece) const override { data_->parse(piece); }

  void place(Piece& piece) override {
    data_->place(piece);
    Cells& cells = piece.cells;
    heading_.require_no_fault(cells);
    const std::size_t own = data_->heading().columns();
    const Cells& labels = label_piece_.cells;
    for (std::size_t row = 0; row < cells.rows(); ++row, ++next_label_) {
      if (!have_label()) refuse_count(true);
      for (std::size_t column = own; column < cells.columns; ++column) {
        const auto [text, number] =
            labels.cell(labels.values_of(next_label_)[column - own + first_label_]);
        cells.values[row * cells.columns + column] =
            text.empty() ? number : cells.add_word(column, text, number);
      }
    }
    if (piece.last && whole_ && have_label()) refuse_count(false);
  }

  [[nodiscard]] double share_read() const override { return data_->share_read(); }

 private:
  bool have_label() {
    const Heading& heading = labels_->heading();
    while (next_label_ == label_piece_.cells.rows()) {
      if (label_piece_.last) return false;
      next_label_ = 0;
      label_piece_.cells.reset(heading.columns());
      labels_->cut(label_piece_);
      labels_->parse(label_piece_);
      labels_->place(label_piece_);
      heading.require_no_fault(label_piece_.cells);
    }
    return true;
  }

  [[noreturn]] void refuse_count(bool too_few) const {
    throw InvalidInput(fmt::format("{}: there are {} labels than {} has rows",
                                   labels_->heading().source, too_few ? "fewer" : "more",
                                   heading_.source));
  }

  std::unique_ptr<CellSource> data_;
  std::unique_ptr<CellSource> labels_;
  bool whole_;
  std::size_t first_label_ = 0;
  Piece label_piece_;
  std::size_t next_label_ = 0;
};

}  // namespace

std::unique_ptr<CellSource> join_labels(std::unique_ptr<CellSource> data,
                                        std::unique_ptr<CellSource> labels, bool whole) {
  return std::make_unique<JoinedSource>(std::move(data), std::move(labels), whole);
}

}  // namespace fitlet::data
