#include <fmt/core.h>

#include <algorithm>

#include "features/text.hpp"
#include "fitlet/error.hpp"
#include "io/source.hpp"

namespace fitlet::io {
namespace {

void refuse_faults(const Cells& cells, const Source& source) {
  if (cells.faults.empty()) return;
  const Cells::Fault& fault = cells.faults.front();
  throw InvalidInput(
      fmt::format("{}: {}", source.layout().heading.place(fault.line), fault.message));
}

class JoinedSource final : public Source {
 public:
  JoinedSource(std::unique_ptr<Source> data, std::unique_ptr<Source> labels)
      : data_(std::move(data)), labels_(std::move(labels)) {
    layout_ = data_->layout();
    layout_.needs_labels = false;
    features::Heading& heading = layout_.heading;
    const features::Heading& added = labels_->layout().heading;
    if (heading.sparse) {
      throw InvalidInput(heading.source + ": a LIBSVM file has its own labels; drop --labels");
    }
    if (layout_.rows && labels_->layout().rows && layout_.rows != labels_->layout().rows) {
      refuse_count(*labels_->layout().rows < *layout_.rows);
    }
    const bool named = !heading.names.back().empty();
    first_label_ = added.row_names ? 1 : 0;
    heading.label_columns = added.columns() - first_label_;
    for (std::size_t column = first_label_; column < added.columns(); ++column) {
      heading.names.push_back(named ? added.names[column] : "");
    }
    heading.has_classes = added.has_classes;
    layout_.description += ", labels from " + added.source;
  }

  void select(std::vector<CellUse> uses, const std::vector<std::size_t>& /*optional*/) override {
    std::vector<CellUse> label_uses(first_label_, CellUse::skip);
    const std::size_t own = data_->layout().heading.columns();
    label_uses.insert(label_uses.end(), uses.begin() + static_cast<std::ptrdiff_t>(own),
                      uses.end());
    uses.resize(own);
    data_->select(std::move(uses), {});
    labels_->select(std::move(label_uses), {});
  }

  bool read(Cells& cells) override {
    if (!data_->read(data_cells_)) {
      if (have_label()) refuse_count(false);
      return false;
    }
    refuse_faults(data_cells_, *data_);
    const std::size_t own = data_cells_.columns;
    cells.reset(layout_.heading.columns());
    for (std::size_t row = 0; row < data_cells_.rows.size(); ++row, ++next_label_) {
      if (!have_label()) refuse_count(true);
      double* const numbers = std::copy_n(data_cells_.numbers_of(row), own, cells.begin_row());
      std::copy_n(label_cells_.numbers_of(next_label_) + first_label_, cells.columns - own,
                  numbers);
      for (const Cells::Text& text : data_cells_.texts_of(row)) {
        cells.add_text(text.column, data_cells_.view(text));
      }
      for (const Cells::Text& text : label_cells_.texts_of(next_label_)) {
        cells.add_text(own + text.column - first_label_, label_cells_.view(text));
      }
      cells.end_row(data_cells_.rows[row].line);
    }
    return true;
  }

 private:
  bool have_label() {
    while (next_label_ == label_cells_.rows.size()) {
      if (!labels_->read(label_cells_)) return false;
      refuse_faults(label_cells_, *labels_);
      next_label_ = 0;
    }
    return true;
  }

  [[noreturn]] void refuse_count(bool too_few) const {
    throw InvalidInput(fmt::format("{}: there are {} labels than {} has rows",
                                   labels_->layout().heading.source, too_few ? "fewer" : "more",
                                   layout_.heading.source));
  }

  std::unique_ptr<Source> data_;
  std::unique_ptr<Source> labels_;
  std::size_t first_label_ = 0;
  Cells data_cells_;
  Cells label_cells_;
  std::size_t next_label_ = 0;
};

}  // namespace

std::unique_ptr<Source> join_labels(std::unique_ptr<Source> data, std::unique_ptr<Source> labels) {
  return std::make_unique<JoinedSource>(std::move(data), std::move(labels));
}

}  // namespace fitlet::io
