#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "data/columns.hpp"
#include "data/encoder.hpp"
#include "data/inference.hpp"
#include "data/limits.hpp"
#include "data/readers/feed.hpp"
#include "fitlet/data.hpp"
#include "fitlet/error.hpp"
#include "fitlet/options.hpp"

namespace fitlet {
namespace {

data::Encoder encoder_for(data::DataFile& file, Schema schema, const data::ColumnMatch& match,
                          Reading reading) {
  // One wild index must not make every later row slow. Up to 2048 features a row still takes
  // only milliseconds to learn.
  const std::size_t most_features =
      file.options().grow ? std::max<std::size_t>(2 * schema.features, 2048) : 0;
  data::Encoder encoder(std::move(schema), file.heading(), match, reading, most_features);
  file.source().select(encoder.uses(),
                       reading == Reading::live ? match.targets : std::vector<std::size_t>());
  if (reading != Reading::features) file.watch_for_total(match.targets);
  return encoder;
}

data::Encoder open_for(data::DataFile& file, Schema schema, Reading reading) {
  validate(schema);
  data::add_marks(schema.missing, file.options().missing);
  if (file.options().zero_based && !schema.first_index) schema.first_index = 0;
  file.open({.schema = &schema,
             .live = reading == Reading::live,
             .prompt = reading == Reading::features});
  const data::Heading& heading = file.heading();
  if (file.options().thousands && heading.separators) schema.separators = heading.separators;
  const data::ColumnMatch match = data::match_columns(schema, heading, file.options());
  if ((reading == Reading::labelled || reading == Reading::every_row) && match.targets.empty()) {
    throw InvalidInput(fmt::format("{}: found no target\n  hint: name it with {}, or give {}",
                                   heading.source, spelled("target"), spelled("labels")));
  }
  return encoder_for(file, std::move(schema), match, reading);
}

Schema survey_top(data::DataFile& file, std::size_t lines, DataSummary& found) {
  file.prepare_to_rewind(file.options().stop_waiting);
  file.open({.first_lines = lines});
  data::Survey survey(file.heading(), file.options());
  file.source().select(survey.uses(), {});
  file.watch_for_total(survey.findings().targets);
  std::vector<data::Cells> top;
  file.deliver([&](const data::Parcel& parcel) {
    top.push_back(parcel.cells);
    return data::Verdict::go_on;
  });
  survey.observe_top(top);
  return data::infer_schema(survey.findings(), found);
}

data::Encoder reopen_live(data::DataFile& file, Schema schema) {
  if (!file.rewind()) throw FileError("cannot keep a copy of " + file.heading().source);
  file.open({.schema = &schema, .live = true, .surveyed = &file.source()});
  const data::ColumnMatch match = data::own_columns(schema, file.heading(), file.options());
  return encoder_for(file, std::move(schema), match, Reading::live);
}

/// A count that was small in the first lines of a stream passes for classes, until it has more
/// values than a whole file could have without a question.
void require_classes(const data::DataFile& file, const Schema& schema) {
  if (!file.options().grow || file.options().task == Task::classify ||
      !data::Vocabulary(schema.labels, schema.letter_case).all_numbers()) {
    return;
  }
  throw InvalidInput(fmt::format(
      "{}: the target now has more than {} different numbers, which could be classes or amounts\n"
      "  hint: go on with {}, or start a new model with {}",
      file.heading().source, data::surely_classes, spelled("task", "classify"),
      spelled("task", "regress")));
}

}  // namespace

std::vector<std::size_t> find_columns(const Schema& schema, const std::vector<std::string>& wanted,
                                      std::string_view option) {
  return data::find_columns(data::heading_of(schema), wanted, option);
}

std::size_t rows_per_block(const Schema& schema) {
  constexpr std::size_t values = std::size_t{1} << 18;
  // The width of sparse rows says little about their size.
  const std::size_t least = schema.first_index ? 1024 : 16;
  return std::max(least, values / (schema.features + schema.outputs));
}

struct DataReader::Impl {
  Impl(const DataInput& input, const Schema& schema, Reading reading, const DataOptions& options)
      : file(input, options, reading != Reading::features),
        feed(file, open_for(file, schema, reading)) {}

  Impl(const std::filesystem::path& path, std::size_t first_lines, const DataOptions& options)
      : file(path, options, true),
        feed(file, reopen_live(file, survey_top(file, first_lines, found))) {}

  /// The notes and warnings on the schema, if it was found here.
  DataSummary found;
  data::DataFile file;
  data::Feed feed;
};

DataReader::DataReader(const DataInput& input, const Schema& schema, Reading reading,
                       const DataOptions& options)
    : impl_(std::make_unique<Impl>(input, schema, reading, options)) {}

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
    const std::size_t classes = labels().size();
    feed.admit_novelty();
    if (classes == data::surely_classes && labels().size() > classes)
      require_classes(impl_->file, schema());
    if (!has_news()) feed.start_block(rows, 0);
  }
  if (stop == Stop::bad_row) throw InvalidInput(rows.bad_rows.front().message);
  return has_news();
}

const Schema& DataReader::schema() const { return impl_->feed.encoder().schema(); }

DataSummary DataReader::summary() const {
  DataSummary summary = impl_->feed.tally();
  summary.notes = impl_->found.notes;
  for (const auto* const more :
       {&std::as_const(impl_->found.warnings), &impl_->feed.encoder().warnings()}) {
    summary.warnings.insert(summary.warnings.end(), more->begin(), more->end());
  }
  impl_->file.describe(impl_->feed.encoder(), summary);
  return summary;
}

}  // namespace fitlet
