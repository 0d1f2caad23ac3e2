#include "model/libsvm_model.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <set>

#include "data/readers/libsvm_source.hpp"
#include "data/text.hpp"
#include "fitlet/error.hpp"
#include "fitlet/libsvm.hpp"
#include "model/word_lines.hpp"

namespace fitlet::model {
namespace {

// Indexed by KernelType.
constexpr std::array<std::string_view, 5> libsvm_kernels = {"linear", "polynomial", "rbf",
                                                            "sigmoid", "precomputed"};

bool has_degree(KernelType type) { return type == KernelType::poly; }
bool has_coef0(KernelType type) { return has_degree(type) || type == KernelType::sigmoid; }
bool has_gamma(KernelType type) { return has_coef0(type) || type == KernelType::rbf; }

class ModelReader {
 public:
  explicit ModelReader(data::Input& input) : lines_(input) {}

  SvmModel read() {
    while (true) {
      if (!lines_.next_line()) lines_.refuse("the model is cut off before its support vectors");
      const std::string_view key = lines_.word();
      if (!seen_.insert(key).second) lines_.refuse(fmt::format("{} occurs twice", key));
      if (key != "SV") read_setting(key);
      lines_.require_line_end();
      if (key == "SV") break;
    }
    check_settings();
    read_support_vectors();
    model_.open_width = true;
    try {
      validate(model_);
    } catch (const InvalidInput& error) {
      lines_.refuse(error.what());
    }
    return std::move(model_);
  }

 private:
  std::size_t choice(std::string_view key, std::span<const std::string_view> names) {
    const std::string_view name = lines_.word();
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      lines_.refuse(fmt::format("{} is {}, expected one of {}", key, data::quote(name),
                                fmt::join(names, ", ")));
    }
    return static_cast<std::size_t>(found - names.begin());
  }

  std::vector<double> numbers(std::string_view key) {
    std::vector<double> values;
    while (!lines_.rest().empty()) values.push_back(lines_.number(key));
    return values;
  }

  // LIBSVM writes an infinite rho when nu is 1, where no row marks the boundary. A value beyond any
  // sum of kernel values decides the same, and keeps the model finite.
  double rho() {
    constexpr double beyond_any_sum = 1e300;
    const std::string_view next = lines_.rest().substr(0, lines_.rest().find_first_of(" \t"));
    if (next != "inf" && next != "-inf") return lines_.number("rho");
    return lines_.word() == "inf" ? beyond_any_sum : -beyond_any_sum;
  }

  void read_setting(std::string_view key) {
    if (key == "svm_type") {
      model_.type = static_cast<SvmType>(choice(key, svm_type_names));
    } else if (key == "kernel_type") {
      model_.kernel.type = static_cast<KernelType>(choice(key, libsvm_kernels));
    } else if (key == "degree") {
      model_.kernel.degree = static_cast<int>(lines_.integer(key, 0, INT32_MAX));
    } else if (key == "gamma") {
      model_.kernel.gamma = lines_.number(key);
    } else if (key == "coef0") {
      model_.kernel.coef0 = lines_.number(key);
    } else if (key == "nr_class") {
      classes_ = static_cast<std::size_t>(lines_.integer(key, 1, svm_class_limit));
    } else if (key == "total_sv") {
      vectors_ = static_cast<std::size_t>(lines_.integer(key, 0, INT32_MAX));
    } else if (key == "rho") {
      while (!lines_.rest().empty()) model_.intercept.push_back(-rho());
    } else if (key == "label") {
      model_.classes = numbers(key);
    } else if (key == "probA" || key == "prob_density_marks") {
      model_.prob_a = numbers(key);
    } else if (key == "probB") {
      model_.prob_b = numbers(key);
    } else if (key == "nr_sv") {
      while (!lines_.rest().empty()) model_.n_support.push_back(lines_.integer(key, 0, INT32_MAX));
    } else {
      lines_.refuse(fmt::format("{} is no part of a LIBSVM model", data::quote(key)));
    }
  }

  void check_settings() const {
    const auto require = [&](std::string_view key, bool needed) {
      if (needed && !seen_.contains(key)) lines_.refuse(fmt::format("the model has no {}", key));
    };
    for (const char* key : {"svm_type", "kernel_type", "nr_class", "total_sv", "rho"}) {
      require(key, true);
    }
    require("degree", has_degree(model_.kernel.type));
    require("gamma", has_gamma(model_.kernel.type));
    require("coef0", has_coef0(model_.kernel.type));
    require("label", classifies(model_.type));
    require("nr_sv", classifies(model_.type));
    if (classes_ != (classifies(model_.type) ? model_.classes.size() : 2)) {
      lines_.refuse(fmt::format("nr_class is {}, which does not match the labels", classes_));
    }
  }

  void read_support_vectors() {
    const std::size_t per_vector = classes_ - 1;
    std::vector<double> coefs;
    SparseMatrix rows;
    for (std::size_t vector = 0; vector < vectors_; ++vector) {
      if (!lines_.next_line()) {
        lines_.refuse(fmt::format("the model is cut off: it has {} of its {} support vectors",
                                  vector, vectors_));
      }
      for (std::size_t i = 0; i < per_vector; ++i) coefs.push_back(lines_.number("a coefficient"));
      const char* next = lines_.rest().data();
      const std::string fault = data::read_pairs(next, next + lines_.rest().size(), rows);
      if (!fault.empty()) lines_.refuse(fault);
      rows.row_starts.push_back(std::ssize(rows.indices));
      if (model_.kernel.type == KernelType::precomputed) read_serial_number(rows);
    }
    if (lines_.next_line()) {
      lines_.refuse(fmt::format("there are more than the {} support vectors stated", vectors_));
    }

    model_.dual_coef = Matrix(std::max<std::size_t>(1, per_vector), vectors_);
    for (std::size_t i = 0; i < coefs.size(); ++i) {
      model_.dual_coef(i % per_vector, i / per_vector) = coefs[i];
    }
    if (model_.kernel.type == KernelType::precomputed) {
      model_.features = 1 + (vectors_ == 0 ? 0 : std::ranges::max(model_.support));
      return;
    }
    rows.column_count = 1 + (rows.indices.empty() ? 0 : std::ranges::max(rows.indices));
    model_.features = rows.column_count;
    model_.support_vectors = std::move(rows);
  }

  void read_serial_number(const SparseMatrix& rows) {
    const auto first = static_cast<std::size_t>(rows.row_starts[rows.rows() - 1]);
    const double serial =
        first < rows.indices.size() && rows.indices[first] == 0 ? rows.values[first] : 0;
    if (serial < 1 || serial > INT32_MAX || serial != std::floor(serial)) {
      lines_.refuse("expected 0:N, the serial number of a training row");
    }
    model_.support.push_back(static_cast<std::int64_t>(serial) - 1);
  }

  WordLines lines_;
  std::set<std::string_view> seen_;
  std::size_t classes_ = 0;
  std::size_t vectors_ = 0;
  SvmModel model_;
};

std::string settings_of(const SvmModel& model) {
  std::string text;
  const auto line = [&](std::string_view key, const auto& values) {
    text += key;
    for (const auto value : values) text += fmt::format(" {:.17g}", static_cast<double>(value));
    text += '\n';
  };
  const Kernel& kernel = model.kernel;
  const bool classifier = classifies(model.type);
  text = fmt::format("svm_type {}\nkernel_type {}\n", svm_type_names[static_cast<int>(model.type)],
                     libsvm_kernels[static_cast<int>(kernel.type)]);
  if (has_degree(kernel.type)) line("degree", std::array{kernel.degree});
  if (has_gamma(kernel.type)) line("gamma", std::array{kernel.gamma});
  if (has_coef0(kernel.type)) line("coef0", std::array{kernel.coef0});
  line("nr_class", std::array{classifier ? model.classes.size() : 2});
  line("total_sv", std::array{model.dual_coef.columns()});
  std::vector<double> rho = model.intercept;
  for (double& value : rho) value = 0 - value;
  line("rho", rho);
  if (classifier) line("label", model.classes);
  if (!model.prob_a.empty()) {
    line(model.type == SvmType::one_class ? "prob_density_marks" : "probA", model.prob_a);
  }
  if (!model.prob_b.empty()) line("probB", model.prob_b);
  if (classifier) line("nr_sv", model.n_support);
  return text + "SV\n";
}

// LIBSVM rounds the values to 8 digits. They are written whole here, which it reads just as well.
void append_vector(const SvmModel& model, std::size_t vector, int first_index,
                   fmt::memory_buffer& text) {
  const auto out = fmt::appender(text);
  const auto pair = [&](std::size_t column, double value) {
    fmt::format_to(out, FMT_COMPILE("{}:{} "), column + first_index, value);
  };
  for (std::size_t row = 0; row < model.dual_coef.rows(); ++row) {
    fmt::format_to(out, FMT_COMPILE("{} "), model.dual_coef(row, vector));
  }
  const Samples rows(model.support_vectors);
  if (model.kernel.type == KernelType::precomputed) {
    fmt::format_to(out, "0:{} ", model.support[vector] + 1);
  } else if (const SparseView* sparse = rows.sparse()) {
    for (auto at = sparse->row_starts[vector]; at < sparse->row_starts[vector + 1]; ++at) {
      pair(static_cast<std::size_t>(sparse->indices[at]), sparse->values[at]);
    }
  } else {
    for (std::size_t column = 0; column < rows.columns(); ++column) {
      if (const double value = (*rows.dense())(vector, column); value != 0) pair(column, value);
    }
  }
  text.push_back('\n');
}

}  // namespace

bool is_libsvm_model(std::string_view head) {
  return data::without_byte_order_mark(head).starts_with("svm_type");
}

SvmModel read_libsvm_model(data::Input& input) { return ModelReader(input).read(); }

void write_libsvm_model(const SvmModel& model, int first_index, const std::filesystem::path& path) {
  validate(model);
  if (model.kernel.type == KernelType::laplacian) {
    throw InvalidInput("LIBSVM has no laplacian kernel");
  }
  for (const double label : model.classes) {
    if (label == std::floor(label) && std::abs(label) <= INT32_MAX) continue;
    throw InvalidInput(fmt::format("LIBSVM's labels are 32-bit whole numbers, got {}", label));
  }
  platform::write_atomically(path, [&](const platform::ByteSink& write) {
    write(settings_of(model));
    fmt::memory_buffer text;
    for (std::size_t vector = 0; vector < model.dual_coef.columns(); ++vector, text.clear()) {
      append_vector(model, vector, first_index, text);
      write({text.data(), text.size()});
    }
  });
}

Model model_from_libsvm(SvmModel model) {
  int first_index = 1;
  if (auto* rows = std::get_if<SparseMatrix>(&model.support_vectors)) {
    if (std::ranges::count(rows->indices, 0) > 0) first_index = 0;
    for (std::int32_t& index : rows->indices) index -= first_index;
    model.features = rows->column_count = std::max<std::size_t>(1, model.features - first_index);
  }
  Model result{SvmPredictor(std::move(model))};
  result.schema.first_index = first_index;
  return result;
}

}  // namespace fitlet::model

void fitlet::save_libsvm_model(const SvmModel& model, const std::filesystem::path& path,
                               int first_index) {
  model::write_libsvm_model(model, first_index, path);
}

fitlet::SvmModel fitlet::load_libsvm_model(const std::filesystem::path& path) {
  platform::InputFile file(path);
  data::Input input(file);
  // Enough for a byte order mark and the first key.
  constexpr std::size_t head_bytes = 16;
  if (!model::is_libsvm_model(input.peek(head_bytes))) {
    throw InvalidInput(file.name() +
                       ": this is no LIBSVM model, or it is cut off\n"
                       "  hint: `fitlet predict` takes fitlet's own models too");
  }
  return model::read_libsvm_model(input);
}
