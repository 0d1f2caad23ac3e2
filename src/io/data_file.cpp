#include "io/data_file.hpp"

#include <array>
#include <string>
#include <utility>

namespace fitlet {

std::filesystem::path labels_file(const std::filesystem::path& path, const DataOptions& options) {
  if (!options.labels.empty()) return options.labels;
  std::string name = path.filename().string();
  for (const auto& [from, to] : {std::pair{"images", "labels"}, {"idx3", "idx1"}}) {
    const std::size_t at = name.rfind(from);
    if (at == std::string::npos) return {};
    name.replace(at, std::string_view(from).size(), to);
  }
  const std::string other = name.ends_with(".gz") ? name.substr(0, name.size() - 3) : name + ".gz";
  for (const std::string& candidate : {name, other}) {
    std::error_code error;
    if (exists(path.parent_path() / candidate, error)) return path.parent_path() / candidate;
  }
  return {};
}

namespace io {

DataFile::DataFile(const std::filesystem::path& path, DataOptions options, bool with_labels)
    : options_(std::move(options)), data_(path) {
  const std::filesystem::path labels = labels_file(path, options_);
  if (with_labels && !labels.empty()) labels_.emplace(labels);
}

void DataFile::prepare_to_reopen() {
  constexpr std::uint64_t most = std::uint64_t{1} << 30;
  data_.keep_copy(most);
  if (labels_) labels_->keep_copy(most);
}

void DataFile::open(const Schema* schema, bool live) {
  rows_ = 0;
  live_ = live;
  more_.reset();
  source_ = open_source(data_, {.options = options_, .schema = schema, .live = live});
  if (!labels_) return;
  const DataOptions plain{.n_jobs = 1};
  source_ =
      join_labels(std::move(source_), open_source(*labels_, {.options = plain, .labels = true}));
}

bool DataFile::reopen() {
  if (!data_.rewind() || (labels_ && !labels_->rewind())) return false;
  open(nullptr, false);
  return true;
}

bool DataFile::next_batch() {
  if (!more_) more_ = source_->read(ahead_, [] {});
  if (!*more_) return false;
  more_.reset();
  batch_.swap(ahead_);
  for (const Cells& cells : batch_) rows_ += cells.rows();
  if (options_.progress) options_.progress(rows_, source_->share_read());
  return true;
}

void DataFile::while_reading_on(const std::function<void()>& work) {
  if (more_ || live_) return work();
  more_ = source_->read(ahead_, work);
}

}  // namespace io
}  // namespace fitlet
