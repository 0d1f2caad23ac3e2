#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>
#include <vector>

// Users' texts cross as bytes, since those of a data file need not be UTF-8.
namespace fitlet::python {

using Texts = std::vector<nanobind::bytes>;

inline std::string_view view_of(const nanobind::bytes& text) { return {text.c_str(), text.size()}; }

inline std::string from_python(const nanobind::bytes& text) { return std::string(view_of(text)); }

inline std::vector<std::string> from_python(const Texts& texts) {
  std::vector<std::string> strings;
  for (const nanobind::bytes& text : texts) strings.push_back(from_python(text));
  return strings;
}

inline nanobind::bytes to_python(const std::string& text) {
  return nanobind::bytes(text.data(), text.size());
}

inline Texts to_python(const std::vector<std::string>& strings) {
  Texts texts;
  for (const std::string& text : strings) texts.push_back(to_python(text));
  return texts;
}

}  // namespace fitlet::python
