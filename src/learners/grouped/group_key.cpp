#include "learners/grouped/group_key.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>

#include "data/text.hpp"
#include "fitlet/error.hpp"
#include "fitlet/time_text.hpp"

namespace fitlet::grouped {
namespace {

/// What a text may stand for: a number, a truth value or a time.
struct KeyValue {
  enum class Kind : std::uint8_t { whole, real, truth, time };

  Kind kind;
  /// A whole number itself, and otherwise the bits of the value.
  std::int64_t bits;
  /// The fraction of a time's second.
  double fraction = 0;
  /// Other spellings of the value are the same key.
  bool in_any_spelling = true;

  [[nodiscard]] bool equals(const KeyValue& other) const {
    return kind == other.kind && bits == other.bits && fraction == other.fraction;
  }
};

/// With a 9 for each digit.
bool is_like(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(text, pattern, [](char c, char wanted) {
    return wanted == '9' ? data::is_digit(c) : c == wanted;
  });
}

bool starts_like(std::string_view text, std::string_view pattern) {
  return is_like(text.substr(0, pattern.size()), pattern);
}

/// Only the forms of ISO 8601 in which programs write a column of times.
std::optional<KeyValue> time_in(std::string_view text) {
  // With more after its minutes, "2021-03-04 09:00-10:00" is an hour, and no time with an offset.
  const bool is_time = starts_like(text, "99:99:99") || starts_like(text, "9999-99-99T99:99") ||
                       starts_like(text, "9999-99-99 99:99:99") ||
                       is_like(text, "9999-99-99 99:99") || is_like(text, "9999-99-99");
  if (!is_time || text.find_first_not_of("0123456789-:. +TZUC") != text.npos) return std::nullopt;
  try {
    const Time time = parse_date(text);
    return KeyValue{KeyValue::Kind::time, static_cast<std::int64_t>(time.high), time.low};
  } catch (const InvalidInput&) {
    return std::nullopt;
  }
}

/// Whether a number has more digits than a double tells apart, as a long identifier has. A double's
/// own further digits, such as NumPy writes, do not count.
bool loses_digits(std::string_view mantissa, double real) {
  constexpr std::size_t most_digits = std::numeric_limits<double>::max_digits10;
  mantissa = mantissa.substr(0, mantissa.find_last_not_of("0.") + 1);
  mantissa.remove_prefix(std::min(mantissa.find_first_not_of("+-0."), mantissa.size()));
  const std::size_t count = mantissa.size() - (mantissa.find('.') != mantissa.npos ? 1 : 0);
  if (count <= most_digits) return false;
  std::string given(mantissa);
  std::string own = fmt::format("{:.{}e}", std::fabs(real), count - 1);
  std::erase(given, '.');
  std::erase(own, '.');
  return !own.starts_with(given);
}

std::optional<KeyValue> number_in(std::string_view text) {
  std::int64_t whole = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), whole);
  const std::string_view rest(stop, text.data() + text.size());
  if (error == std::errc() && (rest == data::value_mark || rest.empty() ||
                               (rest[0] == '.' && rest.find_first_not_of('0', 1) == rest.npos))) {
    return KeyValue{KeyValue::Kind::whole, whole, 0, rest == data::value_mark};
  }
  const double real = data::to_number(text);
  const std::size_t exponent = text.find_first_of("eE");
  if (std::isnan(real) || loses_digits(text.substr(0, exponent), real)) return std::nullopt;
  // Programs write the exponent's sign, and identifiers such as 12E3 have none.
  const bool typed = text.find_first_of("+-", exponent) != text.npos;
  if (real == std::floor(real) && std::fabs(real) < 0x1p63)
    return KeyValue{KeyValue::Kind::whole, static_cast<std::int64_t>(real), 0, typed};
  return KeyValue{KeyValue::Kind::real, std::bit_cast<std::int64_t>(real), 0, typed};
}

std::optional<KeyValue> value_in(std::string_view text) {
  if (data::is_letter(text[0])) {
    if (!data::is_one_of(text, {"false", "true"})) return std::nullopt;
    return KeyValue{KeyValue::Kind::truth, data::is_one_of(text, {"true"}) ? 1 : 0};
  }
  const std::optional<KeyValue> time = time_in(text);
  return time ? time : number_in(text);
}

std::optional<KeyValue> value_of(const GroupKey& key) {
  return key.text.empty() ? KeyValue{KeyValue::Kind::whole, key.number} : value_in(key.text);
}

/// As in "7" and "-7.0", and not in "007" or "7e3".
bool is_plain_whole(std::string_view text) {
  text.remove_prefix(text.starts_with('-') ? 1 : 0);
  const std::string_view digits = text.substr(0, text.find('.'));
  return !digits.empty() && (digits == "0" || digits[0] != '0') &&
         std::ranges::all_of(digits, data::is_digit) &&
         text.find_first_not_of("0.", digits.size()) == text.npos;
}

bool has_parts(std::string_view text) { return text.find(data::between_key_parts) != text.npos; }

template <class Take>
void for_each_part(std::string_view text, const Take& take) {
  for (std::size_t start = 0, end = 0; end < text.size(); start = end + 1) {
    end = std::min(text.find(data::between_key_parts, start), text.size());
    take(GroupKey(text.substr(start, end - start)));
  }
}

}  // namespace

bool have_one_value(const GroupKey& first, const GroupKey& second) {
  if (has_parts(first.text)) {
    return std::ranges::equal(
        first.parts(), second.parts(), [](const GroupKey& a, const GroupKey& b) {
          return a == b || ((a.is_value || b.is_value) && have_one_value(a, b));
        });
  }
  const std::optional<KeyValue> ours = value_of(first);
  const std::optional<KeyValue> theirs = value_of(second);
  return ours && theirs && ours->equals(*theirs);
}

std::string stored_spelling(const GroupKey& key) {
  if (!key.text.empty()) return std::string(key.text);
  return std::to_string(key.number).append(key.is_value ? data::value_mark : "");
}

}  // namespace fitlet::grouped

namespace fitlet {

GroupKey::GroupKey(std::string_view spelling) : text(data::trimmed(spelling)) {
  using grouped::KeyValue;
  if (text.empty()) throw InvalidInput("a group's key is empty, expected a number or a text");
  if (grouped::has_parts(text)) {
    // Any spelling of its parts gives the same hash, and have_one_value() then compares them.
    constexpr std::uint64_t large_prime = 0x100000001b3;
    std::uint64_t hash = 0;
    grouped::for_each_part(text, [&](const GroupKey& part) {
      hash = hash * large_prime + static_cast<std::uint64_t>(part.number);
    });
    number = static_cast<std::int64_t>(hash);
    is_value = true;
    return;
  }
  const std::optional<KeyValue> value = grouped::value_in(text);
  if (!value) {
    number = static_cast<std::int64_t>(std::hash<std::string_view>()(text));
    return;
  }
  number = value->bits ^ std::bit_cast<std::int64_t>(value->fraction);
  is_value = value->in_any_spelling;
  if (value->kind == KeyValue::Kind::whole && (is_value || grouped::is_plain_whole(text)))
    text = {};
}

void GroupKey::refuse(std::uint64_t whole) {
  throw InvalidInput(
      fmt::format("the key {} is too large for a number\n  hint: give the keys as texts", whole));
}

void GroupKey::add_part(std::string& text, const GroupKey& part) {
  if (!text.empty()) text += data::between_key_parts;
  text += grouped::stored_spelling(part);
}

std::string GroupKey::joined(std::initializer_list<GroupKey> parts) {
  std::string text;
  for (const GroupKey& part : parts) add_part(text, part);
  return text;
}

std::vector<GroupKey> GroupKey::parts() const {
  if (text.empty()) return {*this};
  std::vector<GroupKey> all;
  grouped::for_each_part(text, [&](const GroupKey& part) { all.push_back(part); });
  return all;
}

std::string GroupKey::spelling() const {
  if (text.empty()) return std::to_string(number);
  if (grouped::has_parts(text)) {
    std::string all;
    for (const GroupKey& part : parts()) all.append(all.empty() ? 0 : 1, '|') += part.spelling();
    return all;
  }
  const double real = is_value ? data::to_number(text) : data::no_number;
  return std::isnan(real) ? std::string(text) : fmt::to_string(real);
}

}  // namespace fitlet
