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

  bool read(Batch& batch, const std::function<void()>& meanwhile) override {
    if (!data_->read(data_batch_, meanwhile)) {
      if (have_label()) refuse_count(false);
      return false;
    }
    batch.resize(data_batch_.size());
    for (std::size_t index = 0; index < batch.size(); ++index)
      join(data_batch_[index], batch[index]);
    return true;
  }

  [[nodiscard]] double share_read() const override { return data_->share_read(); }

 private:
  void join(Cells& data, Cells& cells) {
    refuse_faults(data, *data_);
    cells.reset(layout_.heading.columns());
    cells.words.swap(data.words);
    cells.characters.swap(data.characters);
    for (std::size_t row = 0; row < data.rows(); ++row, ++next_label_) {
      if (!have_label()) refuse_count(true);
      const Cells& labels = label_batch_[label_run_];
      double* const values = cells.begin_row();
      std::copy_n(data.values_of(row), data.columns, values);
      for (std::size_t column = data.columns; column < cells.columns; ++column) {
        const auto [text, number] =
            labels.cell(labels.values_of(next_label_)[column - data.columns + first_label_]);
        values[column] = text.empty() ? number : cells.add_word(column, text, number);
      }
      cells.end_row(data.lines[row]);
    }
  }

  bool have_label() {
    while (label_run_ == label_batch_.size() || next_label_ == label_batch_[label_run_].rows()) {
      next_label_ = 0;
      if (++label_run_ < label_batch_.size()) continue;
      label_run_ = 0;
      if (!labels_->read(label_batch_, [] {})) {
        label_batch_.clear();
        return false;
      }
      for (const Cells& cells : label_batch_) refuse_faults(cells, *labels_);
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
  Batch data_batch_;
  Batch label_batch_;
  std::size_t label_run_ = 0;
  std::size_t next_label_ = 0;
};

}  // namespace

std::unique_ptr<Source> join_labels(std::unique_ptr<Source> data, std::unique_ptr<Source> labels) {
  return std::make_unique<JoinedSource>(std::move(data), std::move(labels));
}

}  // namespace fitlet::io
