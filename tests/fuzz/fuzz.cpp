// The one fuzz program. FITLET_FUZZ names the parser; scripts/fuzz.sh runs it.

#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <string>
#include <string_view>

#include "data/plain_rows_oracle.hpp"
#include "fitlet/data.hpp"
#include "fitlet/error.hpp"
#include "fitlet/libsvm_ranges.hpp"
#include "fitlet/model.hpp"

namespace fitlet {
namespace {

void check(bool holds) {
  if (!holds) std::abort();
}

/// A refusal is a right answer; anything else that is thrown is a finding.
template <class Action>
void attempt(const Action& action) {
  try {
    action();
  } catch (const InvalidInput& error) {
    check(*error.what() != 0);
  }
}

std::string file_with(std::string_view bytes) {
  static const int descriptor = ::memfd_create("input", 0);
  check(::ftruncate(descriptor, 0) == 0 &&
        ::pwrite(descriptor, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  return "/proc/self/fd/" + std::to_string(descriptor);
}

void check_rows(const Rows& rows, const Schema& schema, bool labelled) {
  const auto all_finite = [](std::span<const double> values) {
    return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
  };
  const Samples x(rows.x);
  check(x.rows() == rows.size() && x.columns() == schema.features &&
        rows.y.columns() == schema.outputs);
  check(!labelled || all_finite(rows.y.values()));
  if (const SparseView* sparse = x.sparse()) {
    check(all_finite(sparse->values));
    for (const std::int32_t index : sparse->indices)
      check(static_cast<std::size_t>(index) < schema.features);
  } else {
    check(all_finite(std::get<Matrix>(rows.x).values()));
  }
}

void read_by(const std::string& path, const Schema& schema, Reading reading,
             const DataOptions& options) {
  attempt([&] {
    DataReader reader(path, schema, reading, options);
    for (Rows rows; reader.read(rows, 3);)
      check_rows(rows, reader.schema(), reading == Reading::labelled);
  });
}

template <DataFormat format>
void fuzz_data(std::string_view bytes) {
  static const Schema known{
      .task = Task::classify,
      .features = 3,
      .columns = {{"y", ColumnRole::target},
                  {"a"},
                  {"id", ColumnRole::unused},
                  {"c", ColumnRole::category, 0.0, {"p", "2"}},
                  {.name = "late", .role = ColumnRole::unused, .awaited = true}},
      .targets = {0},
      .labels = {"no", "1"}};
  const std::string path = file_with(bytes);
  DataOptions options{.n_jobs = 1};
  // Tables are left to be recognised, so that the recognition is fuzzed too.
  if (format != DataFormat::table) options.format = format;
  const auto reading = static_cast<Reading>(bytes.size() % 3);
  options.grow = bytes.size() % 2 == 0;
  if (format != DataFormat::libsvm) read_by(path, known, reading, options);
  if (format == DataFormat::idx) options.target = {"1"};
  if (bytes.size() % 5 == 0) options.task = Task::classify;
  if (bytes.size() % 11 == 0) options.missing = {"---", "-200"};
  if (bytes.size() % 13 == 0) options.thousands = '.';
  if (bytes.size() % 17 == 0) options.weight = "number:1";
  if (bytes.size() % 7 == 0) options.labels = path;
  attempt([&] {
    const Dataset data = read_training_data(path, options);
    check_rows(data.rows, data.schema, true);
    try {
      validate(data.schema);
    } catch (const InvalidInput&) {
      check(false);
    }
    read_by(path, data.schema, reading, options);
  });
  attempt([&] {
    DataReader new_stream(path, /*first_lines=*/5, options);
    for (Rows rows; new_stream.read(rows, 3);) check_rows(rows, new_stream.schema(), false);
  });
}

void fuzz_table(std::string_view bytes) {
  using enum data::CellUse;
  fuzz_data<DataFormat::table>(bytes);
  // The short numbers are read only in batches, which takes many cells.
  std::string table(bytes);
  while (table.size() < 500) table += '\n' + table;
  const char delimiter = ",; \t"[bytes.size() % 4];
  check(testing::count_plain_rows(table, delimiter, delimiter == ';' ? ',' : '.',
                                  {number, text, number})
            .has_value());
}

void use_model(Model model) {
  model.set_n_jobs(1);
  check(!model.describe().empty());
  const std::string saved = model.to_bytes();
  check(Model::from_bytes(saved).to_bytes() == saved);
  if (model.schema.features > 1000) return;
  check(model.predict(Matrix(2, model.schema.features, 0.5)).columns() == model.schema.outputs);
}

/// The checksum is put right, or no change would get past it.
void fuzz_model(std::string_view bytes) {
  std::string file(bytes.substr(0, bytes.size() - sizeof(std::uint64_t)));
  const std::uint64_t checksum =
      crc32_z(0, reinterpret_cast<const Bytef*>(file.data()), file.size());
  file.append(reinterpret_cast<const char*>(&checksum), sizeof(checksum));
  attempt([&] { use_model(Model::from_bytes(file)); });
}

void fuzz_libsvm_model(std::string_view bytes) {
  attempt([&] { use_model(Model::load(file_with(bytes))); });
}

void fuzz_libsvm_ranges(std::string_view bytes) {
  attempt([&] {
    LibsvmRanges ranges;
    ranges.load(file_with(bytes));
    ranges.write_scaled(
        data::read_libsvm_rows(file_with("2 1:1 3:-2\n")),
        [](std::string_view text) { check(text.find("nan") == std::string_view::npos); });
  });
}

}  // namespace
}  // namespace fitlet

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace fitlet;
  static const std::map<std::string, void (*)(std::string_view)> parsers = {
      {"table", fuzz_table},
      {"libsvm", fuzz_data<DataFormat::libsvm>},
      {"arff", fuzz_data<DataFormat::arff>},
      {"idx", fuzz_data<DataFormat::idx>},
      {"npy", fuzz_data<DataFormat::npy>},
      {"model", fuzz_model},
      {"libsvm_model", fuzz_libsvm_model},
      {"libsvm_ranges", fuzz_libsvm_ranges},
  };
  static const char* const name = std::getenv("FITLET_FUZZ");
  static const auto parser = parsers.at(name != nullptr ? name : "table");
  parser({reinterpret_cast<const char*>(data), size});
  return 0;
}
