#include "export/c/c_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/text.hpp"
#include "fitlet/error.hpp"
#include "platform/embedded_files.hpp"
#include "platform/memory.hpp"

namespace fitlet::exporting::c {
namespace {

using data::is_letter;

bool is_word(char c) { return is_letter(c) || data::is_digit(c) || c == '_'; }

std::string_view template_named(std::string_view file) {
  return std::ranges::find(platform::export_templates(), file, &platform::EmbeddedFile::name)->text;
}

std::string real_literal(double value, bool single, std::string_view name) {
  if (std::isnan(value)) return "NAN";
  if (std::fabs(value) > (single ? std::numeric_limits<float>::max() : 1e308)) {
    refuse_precision(single, fmt::format("one of its {} is {}", name, value));
  }
  std::string text = single ? fmt::to_string(static_cast<float>(value)) : fmt::to_string(value);
  if (text.find_first_of(".e") == std::string::npos) text += '.';
  return single ? text + 'f' : text;
}

std::string integer_literal(std::int64_t value) {
  return value == INT64_MIN ? "INT64_MIN" : fmt::to_string(value);
}

/// An octal escape ends after three digits, and leaves no trigraph or comment mark behind.
std::string escaped(char c) {
  constexpr std::string_view harmless = " +,-.:;<=>()[]";
  if (is_word(c) || harmless.find(c) != std::string_view::npos) return {c};
  return fmt::format("\\{:03o}", static_cast<unsigned char>(c));
}

}  // namespace

CWriter::CWriter(const ExportOptions& options)
    : lower_(data::lowered(options.name) + '_'),
      upper_(lower_),
      single_(options.precision == Precision::float32) {
  if (!is_letter(lower_[0]) || !std::ranges::all_of(lower_, is_word)) {
    throw InvalidInput(fmt::format("name must be a letter and then letters, digits or _, got {}",
                                   data::quote(options.name)));
  }
  for (char& c : upper_) c = is_letter(c) ? static_cast<char>(c - 'a' + 'A') : c;
}

void CWriter::section(std::string_view file, std::string_view section) {
  const std::string mark = fmt::format("//@ {}\n", section);
  std::string_view rest = template_named(file);
  rest.remove_prefix(rest.find(mark) + mark.size());
  code(rest.substr(0, rest.find("//@ ")));
}

void CWriter::code(std::string_view code) {
  while (!code.empty()) {
    const bool is_prefix = code.starts_with("name_") || code.starts_with("NAME_");
    if (is_prefix) {
      text_ += code[0] == 'n' ? lower_ : upper_;
    } else {
      text_ += code[0];
    }
    code.remove_prefix(is_prefix ? 5 : 1);
  }
}

void CWriter::whole_file(std::string_view file) {
  const std::string_view code = template_named(file);
  for (std::size_t start = 0; start <= code.size();) {
    const std::string_view line = code.substr(start, code.find('\n', start) - start);
    if (!line.starts_with("#include \"")) text_.append(line).append("\n");
    start += line.size() + 1;
  }
}

void CWriter::define(std::string_view name, std::int64_t value) {
  text_ += value < 0 ? fmt::format("#define {}{} ({})\n", upper_, name, integer_literal(value))
                     : fmt::format("#define {}{} {}\n", upper_, name, value);
}

void CWriter::define_real(std::string_view name, double value) {
  text_ +=
      fmt::format("#define {}{} ({})\n", upper_, name, real_literal(value, single_, "options"));
}

template <class Values, class Spell>
void CWriter::table(std::string_view type, std::size_t size, std::string_view name,
                    const Values& values, const Spell& spell, std::string_view place) {
  platform::require_memory(64.0 * static_cast<double>(values.size()), "the header's text",
                           "export a smaller model");
  // C has no empty arrays.
  const std::size_t count = std::max<std::size_t>(values.size(), 1);
  text_ += fmt::format("static const {} {}{}[{}]{} = {{{}", type, lower_, name, count, place,
                       values.empty() ? "0" : "");
  constexpr std::size_t line_width = 100;
  std::size_t column = line_width;
  for (const auto& value : values) {
    const std::string& item = spell(value);
    if (column + item.size() + 2 > line_width) {
      text_ += "\n ";
      column = 1;
    }
    text_.append(" ").append(item).append(",");
    column += item.size() + 2;
  }
  text_ += "};\n";
  bytes_ += count * size;
}

void CWriter::reals(std::string_view name, std::span<const double> values) {
  table(lower_ + "real", real_bytes(), name, values,
        [&](double value) { return real_literal(value, single_, name); });
}

void CWriter::doubles(std::string_view name, std::span<const double> values) {
  table("double", 8, name, values, [&](double value) { return real_literal(value, false, name); });
}

void CWriter::integers(std::string_view name, std::span<const std::int64_t> values) {
  const auto all = [&](auto fits) { return std::ranges::all_of(values, fits); };
  if (all(std::in_range<std::uint8_t, std::int64_t>)) {
    table("uint8_t", 1, name, values, integer_literal);
  } else if (all(std::in_range<std::int8_t, std::int64_t>)) {
    table("int8_t", 1, name, values, integer_literal);
  } else if (all(std::in_range<std::uint16_t, std::int64_t>)) {
    table("uint16_t", 2, name, values, integer_literal);
  } else if (all(std::in_range<std::int16_t, std::int64_t>)) {
    table("int16_t", 2, name, values, integer_literal);
  } else if (all(std::in_range<std::int32_t, std::int64_t>)) {
    table("int32_t", 4, name, values, integer_literal);
  } else {
    wide_integers(name, values);
  }
}

void CWriter::wide_integers(std::string_view name, std::span<const std::int64_t> values) {
  table("int64_t", 8, name, values, integer_literal);
}

void CWriter::words(std::string_view name, std::span<const std::uint32_t> values) {
  table("uint32_t", 4, name, values,
        [](std::uint32_t word) { return fmt::format("0x{:08X}", word); });
}

void CWriter::texts(std::string_view name, std::span<const std::string> values) {
  constexpr std::size_t longest_literal = 4095;  // That C99 promises.
  std::vector<std::string> items;
  for (const std::string& value : values) {
    if (value.find('\0') != std::string::npos) {
      throw InvalidInput(
          fmt::format("{} has a zero byte, which a C string cannot hold", data::quote(value)));
    }
    if (value.size() <= longest_literal) {
      std::string& item = items.emplace_back("\"");
      for (const char c : value) item += escaped(c);
      item += '"';
      bytes_ += value.size() + 1;
    } else {
      const std::string own = fmt::format("{}_{}", name, items.size());
      table(
          "char", 1, own, value + '\0', [](char c) { return fmt::format("'{}'", escaped(c)); }, "");
      items.push_back(lower_ + own);
    }
  }
  table("char *const", 4, name, items, std::identity(), "");
}

}  // namespace fitlet::exporting::c
