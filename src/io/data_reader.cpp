#include <utility>

#include "features/columns.hpp"
#include "features/encoder.hpp"
#include "fitlet/data.hpp"
#include "fitlet/error.hpp"
#include "io/data_file.hpp"

namespace fitlet {
namespace {

features::Encoder open_for(io::DataFile& file, Schema schema, Reading reading) {
  validate(schema);
  if (file.options().zero_based && !schema.first_index) schema.first_index = 0;
  file.open(&schema, reading == Reading::live);
  const features::Heading& heading = file.layout().heading;
  const features::ColumnMatch match = features::match_columns(schema, heading, file.options());
  if (reading == Reading::labelled && match.targets.empty()) {
    throw InvalidInput(heading.source +
                       ": found no target\n  hint: name it with --target, or give --labels");
  }
  features::Encoder encoder(std::move(schema), heading, match, reading);
  file.source().select(encoder.uses(),
                       reading == Reading::live ? match.targets : std::vector<std::size_t>());
  return encoder;
}

}  // namespace

struct DataReader::Impl {
  Impl(const std::filesystem::path& path, const Schema& schema, Reading reading,
       const DataOptions& options)
      : file(path, options, reading != Reading::features),
        encoder(open_for(file, schema, reading)),
        live(reading == Reading::live) {}

  io::DataFile file;
  features::Encoder encoder;
  bool live;
  /// The first run of the batch, and its first row, that are not yet encoded.
  std::size_t next_run = 0;
  std::size_t next_row = 0;
};

DataReader::DataReader(const std::filesystem::path& path, const Schema& schema, Reading reading,
                       const DataOptions& options)
    : impl_(std::make_unique<Impl>(path, schema, reading, options)) {}

DataReader::DataReader(DataReader&& other) noexcept = default;
DataReader& DataReader::operator=(DataReader&& other) noexcept = default;
DataReader::~DataReader() = default;

bool DataReader::read(Rows& rows, std::size_t most) {
  Impl& self = *impl_;
  const io::Batch& batch = self.file.batch();
  self.encoder.clear(rows);
  const auto has_news = [&] { return rows.size() > 0 || !rows.bad_rows.empty(); };
  while (rows.size() < most && !(self.live && has_news())) {
    if (self.next_run == batch.size()) {
      if (!self.file.next_batch()) break;
      self.next_run = 0;
    }
    self.file.while_reading_on([&] {
      for (; self.next_run < batch.size(); ++self.next_run, self.next_row = 0) {
        self.next_row = self.encoder.encode(batch[self.next_run], self.next_row, most, rows);
        if (self.next_row < batch[self.next_run].rows()) break;
      }
    });
  }
  return has_news();
}

const std::vector<std::string>& DataReader::labels() const { return impl_->encoder.labels(); }

DataSummary DataReader::summary() const {
  DataSummary summary = impl_->encoder.tally();
  summary.layout = impl_->file.layout().description;
  summary.notes = impl_->file.layout().notes;
  return summary;
}

}  // namespace fitlet
