#include "keys.hpp"

#include <nanobind/stl/optional.h>

#include <algorithm>

#include "fitlet/error.hpp"
#include "texts.hpp"

namespace fitlet::python {
namespace {

using namespace nb::literals;

/// The text of bytes, or of a str that is valid Unicode. It lasts as long as the object.
std::optional<std::string_view> text_in(nb::handle object) {
  if (PyBytes_Check(object.ptr())) return view_of(nb::borrow<nb::bytes>(object));
  if (!PyUnicode_Check(object.ptr())) return std::nullopt;
  Py_ssize_t size = 0;
  if (const char* const text = PyUnicode_AsUTF8AndSize(object.ptr(), &size))
    return std::string_view(text, static_cast<std::size_t>(size));
  PyErr_Clear();
  return std::nullopt;
}

}  // namespace

std::optional<GroupKey> key_in(nb::handle object) {
  if (PyIndex_Check(object.ptr()) == 0 || PyBool_Check(object.ptr())) return text_in(object);
  const long long number = PyLong_AsLongLong(object.ptr());
  if (number != -1 || PyErr_Occurred() == nullptr) return number;
  PyErr_Clear();
  return std::nullopt;
}

Keys::Keys(PaddedTexts padded) : padded_(std::move(padded)), texts_(padded_.shape(0)) {
  const std::size_t width = padded_.shape(1);
  for (std::size_t row = 0; row < texts_.size(); ++row) {
    const std::string_view text(reinterpret_cast<const char*>(padded_.data()) + row * width, width);
    texts_[row] = text.substr(0, text.find_last_not_of('\0') + 1);
  }
}

Keys::Keys(const nb::tuple& keys, const std::optional<WholeNumbers>& codes,
           const nb::callable& spell) {
  owners_.append(keys);
  texts_.reserve(keys.size());
  for (const nb::handle key : keys) {
    std::optional<std::string_view> text = text_in(key);
    if (!text) {
      const auto spelled = nb::cast<nb::bytes>(spell(key));
      owners_.append(spelled);
      text = view_of(spelled);
    }
    texts_.push_back(*text);
  }
  if (!codes) return;
  std::vector<std::string_view> by_row(codes->size());
  std::ranges::transform(span_of(*codes), by_row.begin(), [&](std::int64_t code) {
    return texts_.at(static_cast<std::size_t>(code));
  });
  texts_ = std::move(by_row);
}

Keys::Keys(const nb::list& parts) {
  std::vector<const Keys*> columns;
  for (const nb::handle part : parts) columns.push_back(&nb::cast<const Keys&>(part));
  std::string all;
  std::string key;
  std::vector<std::size_t> ends(columns.at(0)->size());
  for (const Keys* const column : columns) {
    if (column->size() != ends.size()) throw InvalidInput("the columns of groups differ in length");
  }
  for (std::size_t row = 0; row < ends.size(); ++row) {
    key.clear();
    for (const Keys* const column : columns) GroupKey::add_part(key, column->at(row));
    ends[row] = (all += key).size();
  }
  const nb::bytes owner = to_python(all);
  owners_.append(owner);
  texts_.reserve(ends.size());
  for (std::size_t start = 0; const std::size_t end : ends) {
    texts_.push_back(view_of(owner).substr(start, end - start));
    start = end;
  }
}

void bind_keys(nb::module_& module) {
  nb::class_<Keys>(module, "Keys")
      .def(nb::init<Keys::WholeNumbers>())
      .def(nb::init<Keys::PaddedTexts>())
      .def(nb::init<const nb::tuple&, const std::optional<Keys::WholeNumbers>&,
                    const nb::callable&>(),
           "keys"_a, "codes"_a.none(), "spell"_a)
      .def_static("of_parts", [](const nb::list& parts) { return Keys(parts); })
      .def("__len__", &Keys::size);
}

}  // namespace fitlet::python
