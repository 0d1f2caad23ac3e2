#include "object_column.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <unordered_map>

#include "fitlet/text.hpp"
#include "floats.hpp"
#include "texts.hpp"

namespace fitlet::python {
namespace {

namespace nb = nanobind;

constexpr double gap = std::numeric_limits<double>::quiet_NaN();

nb::object plain(nb::handle object, nb::handle simplify) {
  PyObject* const raw = object.ptr();
  const bool is_plain = object.is_none() || PyUnicode_Check(raw) || PyFloat_Check(raw) ||
                        PyLong_Check(raw) || PyBytes_Check(raw);
  return is_plain ? nb::borrow(object) : simplify(object);
}

bool is_gap(nb::handle value) {
  return value.is_none() || (PyFloat_Check(value.ptr()) && std::isnan(value_of_float(value)));
}

/// Empty unless a double holds the value exactly, or it is a gap.
std::optional<double> number_in(nb::handle value) {
  if (value.is_none()) return gap;
  if (PyFloat_Check(value.ptr())) return value_of_float(value);
  if (!PyLong_Check(value.ptr()) || PyBool_Check(value.ptr())) return std::nullopt;
  int overflow = 0;
  const auto number = static_cast<double>(PyLong_AsLongLongAndOverflow(value.ptr(), &overflow));
  return overflow == 0 && std::fabs(number) < data::exact_integer_limit ? std::optional(number)
                                                                        : std::nullopt;
}

/// 0, 1, or -1 for a gap.
std::optional<std::int8_t> truth_in(nb::handle value) {
  if (is_gap(value)) return -1;
  if (!PyBool_Check(value.ptr())) return std::nullopt;
  return value.is(Py_True) ? 1 : 0;
}

std::string spelling_of(nb::handle value) {
  if (is_gap(value)) return {};
  if (const std::optional<double> number = number_in(value)) return fmt::to_string(*number);
  if (PyBytes_Check(value.ptr())) return from_python(nb::borrow<nb::bytes>(value));
  // A subclass of str, such as an enumeration, counts by its characters.
  const nb::str text = PyUnicode_Check(value.ptr()) ? nb::borrow<nb::str>(value) : nb::str(value);
  Py_ssize_t size = 0;
  if (const char* const utf8 = PyUnicode_AsUTF8AndSize(text.ptr(), &size)) {
    return {utf8, static_cast<std::size_t>(size)};
  }
  // Its surrogates stand for bytes that are not UTF-8.
  PyErr_Clear();
  PyObject* const bytes = PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape");
  if (bytes == nullptr) throw nb::python_error();
  return from_python(nb::steal<nb::bytes>(bytes));
}

template <class T>
ColumnView owning_view(std::string_view format, std::vector<T> values) {
  const auto kept = std::make_shared<const std::vector<T>>(std::move(values));
  return {format, kept->data(), kept->size(), sizeof(T), kept};
}

/// Adds the column if `convert` takes every object.
template <class T>
bool add_if_all(Table& table, const std::string& name, const nb::list& objects, nb::handle simplify,
                std::string_view format, std::optional<T> (*convert)(nb::handle)) {
  std::vector<T> values;
  for (const nb::handle object : objects) {
    const std::optional<T> value = convert(plain(object, simplify));
    if (!value) return false;
    if (values.empty()) values.reserve(objects.size());
    values.push_back(*value);
  }
  table.add(name, owning_view(format, std::move(values)));
  return true;
}

/// Numbers the distinct texts of a column.
class TextCoder {
 public:
  explicit TextCoder(nb::handle simplify) : simplify_(simplify) {}

  /// Empty for an object that is no cell's value. All the objects must stay alive.
  std::optional<std::int32_t> code_of(nb::handle object) {
    // Most cells repeat a recent text, which saves spelling it out.
    const bool is_text = PyUnicode_CheckExact(object.ptr()) != 0;
    const Py_hash_t hash = is_text ? PyObject_Hash(object.ptr()) : 0;
    Recent& recent = recent_[static_cast<std::size_t>(hash) % recent_.size()];
    if (recent.object == object.ptr() ||
        (is_text && recent.hash == hash && recent.object != nullptr &&
         PyUnicode_CheckExact(recent.object) != 0 &&
         PyUnicode_Compare(recent.object, object.ptr()) == 0)) {
      return recent.code;
    }
    const nb::object value = plain(object, simplify_);
    if (value.is(Py_Ellipsis)) return std::nullopt;
    const auto [place, is_new] =
        codes_.try_emplace(spelling_of(value), static_cast<std::int32_t>(texts_.size()));
    if (is_new) texts_.push_back(place->first);
    recent = {object.ptr(), hash, place->second};
    return recent.code;
  }

  std::vector<std::string> take_texts() { return std::move(texts_); }

 private:
  struct Recent {
    PyObject* object;
    Py_hash_t hash;
    std::int32_t code;
  };

  nb::handle simplify_;
  /// With fewer, a column's categories push each other out; more take longer to clear for one row.
  std::array<Recent, 256> recent_{};
  std::unordered_map<std::string, std::int32_t> codes_;
  std::vector<std::string> texts_;
};

}  // namespace

void add_objects(Table& table, std::string name, const nb::list& objects, nb::handle simplify) {
  if (add_if_all(table, name, objects, simplify, "g", number_in)) return;
  if (add_if_all(table, name, objects, simplify, "?", truth_in)) return;
  TextCoder coder(simplify);
  std::vector<std::int32_t> codes;
  codes.reserve(objects.size());
  for (const nb::handle object : objects) {
    const std::optional<std::int32_t> code = coder.code_of(object);
    if (!code) {
      table.add_unreadable(std::move(name), objects.size(),
                           fmt::format("values of the type {}", nb::inst_name(object).c_str()));
      return;
    }
    codes.push_back(*code);
  }
  table.add_coded(std::move(name), owning_view("i", std::move(codes)), coder.take_texts(), false);
}

std::vector<std::string> spell_objects(const nb::list& objects, nb::handle simplify) {
  std::vector<std::string> texts;
  for (const nb::handle object : objects) {
    const nb::object value = plain(object, simplify);
    texts.push_back(spelling_of(value.is(Py_Ellipsis) ? object : value));
  }
  return texts;
}

}  // namespace fitlet::python
