#include <algorithm>
#include <utility>

#include "data/columns.hpp"
#include "data/encoder.hpp"
#include "data/inference.hpp"
#include "data/readers/feed.hpp"
#include "fitlet/data.hpp"
#include "fitlet/error.hpp"

namespace fitlet {
namespace {

data::Encoder encoder_for(data::DataFile& file, Schema schema, const data::ColumnMatch& match,
                          Reading reading) {
  // One wild index must not make every later row slow.
  const std::size_t most_features =
      file.options().grow ? std::max<std::size_t>(2 * schema.features, 2048) : 0;
  data::Encoder encoder(std::move(schema), file.layout().heading, match, reading, most_features);
  file.source().select(encoder.uses(),
                       reading == Reading::live ? match.targets : std::vector<std::size_t>());
  if (reading != Reading::features) file.watch_for_total(match.targets);
  return encoder;
}

data::Encoder open_for(data::DataFile& file, Schema schema, Reading reading) {
  validate(schema);
  if (file.options().zero_based && !schema.first_index) schema.first_index = 0;
  file.open({.schema = &schema, .live = reading == Reading::live});
  const data::Heading& heading = file.layout().heading;
  const data::ColumnMatch match = data::match_columns(schema, heading, file.column_options());
  if (reading == Reading::labelled && match.targets.empty()) {
    throw InvalidInput(heading.source +
                       ": found no target\n  hint: name it with --target, or give --labels");
  }
  return encoder_for(file, std::move(schema), match, reading);
}

Schema survey_top(data::DataFile& file, std::size_t lines, std::vector<std::string>& notes) {
  file.prepare_to_rewind(file.options().stop_waiting);
  file.open({.first_lines = lines});
  data::Survey survey(file.layout().heading, file.column_options());
  file.source().select(survey.uses(), {});
  file.watch_for_total(survey.findings().targets);
  std::vector<data::Cells> top;
  file.deliver([&](const data::Parcel& parcel) {
    top.push_back(parcel.cells);
    return data::Verdict::go_on;
  });
  survey.observe_top(top);
  return data::infer_schema(survey.findings(), notes);
}

data::Encoder reopen_live(data::DataFile& file, Schema schema) {
  if (!file.rewind()) throw FileError("cannot keep a copy of " + file.layout().heading.source);
  file.open({.schema = &schema, .live = true, .surveyed = &file.source()});
  const data::ColumnMatch match =
      data::own_columns(schema, file.layout().heading, file.column_options());
  return encoder_for(file, std::move(schema), match, Reading::live);
}

}  // namespace

std::size_t rows_per_block(const Schema& schema) {
  constexpr std::size_t values = std::size_t{1} << 18;
  // The width of sparse rows says little about their size.
  const std::size_t least = schema.first_index ? 1024 : 16;
  return std::max(least, values / (schema.features + schema.outputs));
}

struct DataReader::Impl {
  Impl(const std::filesystem::path& path, const Schema& schema, Reading reading,
       const DataOptions& options)
      : file(path, options, reading != Reading::features),
        feed(file, open_for(file, schema, reading)) {}

  Impl(const std::filesystem::path& path, std::size_t first_lines, const DataOptions& options)
      : file(path, options, true),
        feed(file, reopen_live(file, survey_top(file, first_lines, notes))) {}

  /// Of the schema, if it was found here.
  std::vector<std::string> notes;
  data::DataFile file;
  data::Feed feed;
};

DataReader::DataReader(const std::filesystem::path& path, const Schema& schema, Reading reading,
                       const DataOptions& options)
    : impl_(std::make_unique<Impl>(path, schema, reading, options)) {}

DataReader::DataReader(const std::filesystem::path& path, std::size_t first_lines,
                       const DataOptions& options)
    : impl_(std::make_unique<Impl>(path, first_lines, options)) {}

DataReader::DataReader(DataReader&& other) noexcept = default;
DataReader& DataReader::operator=(DataReader&& other) noexcept = default;
DataReader::~DataReader() = default;

bool DataReader::read(Rows& rows, std::size_t most) {
  using Stop = data::Feed::Stop;
  data::Feed& feed = impl_->feed;
  const auto has_news = [&] { return rows.size() > 0 || !rows.bad_rows.empty(); };
  // A block as long as the last one is the likeliest.
  feed.start_block(rows, std::min(most, rows.size()));
  Stop stop = most > 0 ? feed.fill(rows, most) : Stop::block;
  for (; stop == Stop::novelty && rows.size() < most; stop = feed.fill(rows, most)) {
    // The rows of a block all have one width.
    if (has_news() && impl_->file.options().grow) break;
    feed.admit_novelty();
    if (!has_news()) feed.start_block(rows, 0);
  }
  if (stop == Stop::bad_row) throw InvalidInput(rows.bad_rows.front().message);
  return has_news();
}

const Schema& DataReader::schema() const { return impl_->feed.encoder().schema(); }

DataSummary DataReader::summary() const {
  const data::Layout& layout = impl_->file.layout();
  DataSummary summary = impl_->feed.tally();
  summary.layout = layout.description;
  summary.comment_lines = impl_->file.comment_lines();
  summary.notes = impl_->notes;
  summary.notes.insert(summary.notes.end(), layout.notes.begin(), layout.notes.end());
  return summary;
}

}  // namespace fitlet
