#include "data/readers/source.hpp"

#include <fmt/format.h>

#include <array>
#include <string_view>

#include "data/readers/arff_source.hpp"
#include "data/readers/array_source.hpp"
#include "data/readers/libsvm_source.hpp"
#include "data/readers/live_top.hpp"
#include "data/readers/model_magic.hpp"
#include "data/readers/table_source.hpp"
#include "data/text.hpp"
#include "fitlet/error.hpp"

namespace fitlet::data {
namespace {

using namespace std::string_view_literals;

struct ForeignFormat {
  std::string_view magic;
  std::string_view what;
  std::string_view remedy;
};

constexpr std::string_view resave = "save it as CSV in UTF-8";
constexpr std::string_view unpack = "unpack it, or pipe it in and name the data -";
constexpr std::array<ForeignFormat, 14> foreign_formats = {{
    {"\xff\xfe\0\0"sv, "UTF-32 text", resave},
    {"\0\0\xfe\xff"sv, "UTF-32 text", resave},
    {"\xff\xfe", "UTF-16 text", "save it as CSV in UTF-8, or convert it: iconv -f UTF-16 -t UTF-8"},
    {"\xfe\xff", "UTF-16 text", "save it as CSV in UTF-8, or convert it: iconv -f UTF-16 -t UTF-8"},
    {"PK\3\4", "a spreadsheet (.xlsx, .ods) or another zip archive",
     "save the sheet as CSV in UTF-8, or unpack the archive"},
    {"\xd0\xcf\x11\xe0", "an Excel spreadsheet (.xls)", resave},
    {"BZh91AY", "compressed with bzip2", unpack},
    {"\xfd\x37zXZ", "compressed with xz", unpack},
    {"\x28\xb5\x2f\xfd", "compressed with zstd", unpack},
    {"PAR1\x15", "a Parquet file",
     "save it as CSV, or in Python read it with Polars or PyArrow and give the table"},
    {"\x89HDF", "an HDF5 file", "save it as .npy or CSV"},
    {"<!DOCTYPE", "a web page", "download the raw file instead"},
    {"{\"", "JSON", resave},
    {model_magic, "a fitlet model", "check the order of the arguments"},
}};

void refuse_foreign(std::string_view head, const std::string& name) {
  const auto refuse = [&](std::string_view what, std::string_view remedy) {
    throw InvalidInput(fmt::format("{}: this is {}, which fitlet does not read as data\n  hint: {}",
                                   name, what, remedy));
  };
  for (const ForeignFormat& format : foreign_formats) {
    if (head.starts_with(format.magic)) refuse(format.what, format.remedy);
  }
  const std::size_t zero = head.substr(0, 16).find('\0');
  if (zero == std::string_view::npos) return;
  if (zero < 2 && zero + 2 < head.size() && head[zero + 1] != 0 && head[zero + 2] == 0) {
    refuse("UTF-16 text", resave);
  }
  refuse("a binary file of an unknown kind", "use CSV, TSV, ARFF, LIBSVM, IDX or .npy");
}

/// Consumes the next lines that are known to stand above a live table. Returns false if none is.
bool skip_banners(TextInput& text, const SourceRequest& request) {
  std::string_view lines;
  const std::uint64_t banners = await_live_top(text, request, lines).banners();
  for (std::uint64_t left = banners; left > 0; --left) {
    const std::string_view line = text.next_line().value_or("");
    if (line.starts_with('#')) {
      text.count_comment();
    } else if (request.options.skipped && line.find_first_not_of(",;| \t") != line.npos) {
      request.options.skipped(
          fmt::format("{}:{}: {} is no row or header of this model, and was skipped", text.name(),
                      text.lines(), quote(line)));
    }
  }
  return banners > 0;
}

}  // namespace

std::unique_ptr<CellSource> open_source(platform::InputFile& file, const SourceRequest& request) {
  Input input(file);
  std::string_view head = input.peek(request.live || request.prompt ? 1 : 16);
  if (head.empty() && !request.live) throw InvalidInput(input.name() + ": the file is empty");
  // None of these bytes starts a line of text, which may be all that has come so far.
  if (head.find_first_of("\0\x93\xef"sv) == 0) head = input.peek(head[0] == '\x93' ? 6 : 4);

  if (is_npy(head)) return open_npy(std::move(input));
  if (is_idx(head)) return open_idx(std::move(input), request);
  refuse_foreign(head, input.name());
  const std::optional<DataFormat> format = request.options.format;
  if (format == DataFormat::idx || format == DataFormat::npy) {
    throw InvalidInput(fmt::format("{}: this is no {} file", input.name(),
                                   format_names.at(static_cast<std::size_t>(*format))));
  }

  TextInput text(std::move(input), request);
  if (format ? format == DataFormat::arff : looks_like_arff(text)) {
    return open_arff(std::move(text), request);
  }
  if (request.first_lines > 0) text.end_after_lines(request.first_lines);
  const auto is_libsvm = [&] {
    if (request.surveyed != nullptr) return request.surveyed->table() == nullptr;
    return format ? format == DataFormat::libsvm
                  : !request.labels && looks_like_libsvm(text.sample(), request.schema);
  };
  while (request.live && request.surveyed == nullptr && !is_libsvm()) {
    if (!skip_banners(text, request)) break;
  }
  return is_libsvm() ? open_libsvm(std::move(text), request.options.decimal.value_or('.'))
                     : open_table(std::move(text), request);
}

}  // namespace fitlet::data
