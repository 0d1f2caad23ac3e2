#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fitlet/data.hpp"
#include "linalg/dense.hpp"
#include "support/scratch.hpp"

namespace fitlet::testing {

using Values = std::vector<double>;
using Texts = std::vector<std::string>;

inline Values values_of(SampleMatrix x) {
  const auto values = linalg::make_dense(x).values();
  return {values.begin(), values.end()};
}

inline Dataset read_text(std::string_view text, const DataOptions& options = {}) {
  return read_training_data(Scratch().write("data", text), options);
}

/// All rows of `text`, read by `schema`.
inline Dataset read_by(const Schema& schema, std::string_view text,
                       Reading reading = Reading::features, const DataOptions& options = {}) {
  DataReader reader(Scratch().write("data", text), schema, reading, options);
  Dataset data;
  reader.read(data.rows, 1'000'000);
  data.summary = reader.summary();
  return data;
}

inline ::testing::AssertionResult text_is_refused(std::string_view text, std::string_view part,
                                                  const DataOptions& options = {}) {
  return refuses([&] { read_text(text, options); }, part);
}

inline std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  for (; times > 0; --times) all += text;
  return all;
}

}  // namespace fitlet::testing
