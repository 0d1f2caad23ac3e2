#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "export/common/inputs.hpp"
#include "export/onnx/answers.hpp"
#include "export/onnx/arithmetic.hpp"
#include "export/onnx/inputs.hpp"
#include "export/onnx/scores.hpp"
#include "fitlet/error.hpp"
#include "fitlet/export.hpp"
#include "fitlet/text.hpp"

namespace fitlet::exporting::onnx {
namespace {

/// A matrix that the graph gives for its rows.
struct Result {
  Value rows;
  Type type;
  std::int64_t width;
};
using Results = std::vector<Result>;

/// Applies `compute` to one block of the rows at a time, so that memory does not grow with the rows
/// times `widest`. The blocks are of one size, for which the last row is repeated.
Results in_blocks(const GraphInputs& inputs, std::size_t widest, bool by_products,
                  const std::function<Results(const Value&)>& compute) {
  // A tensor of this many values stays in the cache. With fewer, starting the operators takes
  // longer than running them.
  constexpr std::size_t cached_values = 1 << 17;
  // A product packs its weights for each block, which takes about as long as a few dozen rows.
  // So a block has this many rows, unless its widest tensor would then pass the second limit.
  constexpr std::size_t rows_to_pack_for = 128;
  constexpr std::size_t most_values = 1 << 21;
  const std::size_t least_rows =
      std::clamp<std::size_t>(most_values / widest, 1, by_products ? rows_to_pack_for : 1);
  const auto most_rows = static_cast<std::int64_t>(std::max(cached_values / widest, least_rows));

  Graph& graph = *inputs.cells.graph;
  const Value zero = graph.integer(0);
  const Value one = graph.integer(1);
  const Value rows = op("Gather", {op("Shape", {inputs.cells}), zero});
  const Value last = rows - one;
  const Value blocks = op("Max", {last, zero}) / graph.integer(most_rows) + one;
  const Value size = (last + blocks) / blocks;
  const Value places =
      with_axis(op("Range", {zero, blocks, one}) * size, 1) + op("Range", {zero, size, one});
  const Value stacked = op("Gather", {inputs.cells, op("Min", {places, last})});

  Results results;
  const Body body = graph.body([&] {
    results = compute(graph.input("block", graph.real_type, {any_rows, inputs.width}));
    for (const auto& [value, type, width] : results)
      graph.output(value.name, value, type, {any_rows, width});
  });
  const Values scanned =
      graph.node("Scan", {stacked}, {{"body", body}, {"num_scan_inputs", 1}}, results.size());
  for (std::size_t k = 0; k < results.size(); ++k) {
    const Value all = op("Flatten", {scanned[k]}, {{"axis", 2}});
    results[k].rows = slice(all, 0, graph.integers({0}), with_axis(rows, 0));
  }
  return results;
}

/// Numbers if the classes all are, and no two are equal; otherwise their texts.
OnnxClasses classes_of(const Model& model) {
  if (model.schema.task == Task::outliers) return Integers{-1, 1};
  if (model.schema.task != Task::classify) return Integers{0, 1};
  Texts labels = labels_of(model);
  std::vector<double> numbers;
  for (const std::string& label : labels) {
    numbers.push_back(data::to_number(label));
    if (!(std::fabs(numbers.back()) < data::exact_integer_limit)) return labels;
  }
  if (std::set(numbers.begin(), numbers.end()).size() < numbers.size()) return labels;
  if (std::ranges::any_of(numbers, [](double number) { return number != std::floor(number); }))
    return numbers;
  return Integers(numbers.begin(), numbers.end());
}

/// Declares the output "label". A place past the last class fails the run, as the host's would.
void write_labels(const Value& places, const OnnxClasses& classes, const Integers& shape) {
  Graph& graph = *places.graph;
  const auto write = [&](const Value& table, Type type) {
    const Values labels =
        graph.node("Gather", {table, places}, {}, 1,
                   "a row has an infinite number, or a gap that the model cannot fill");
    graph.output("label", labels.front(), type, shape);
  };
  if (const auto* const texts = std::get_if<Texts>(&classes))
    return write(graph.texts(*texts), Type::text);
  if (const auto* const whole = std::get_if<Integers>(&classes))
    return write(graph.integers(*whole), Type::int64);
  write(graph.doubles(std::get<std::vector<double>>(classes)), Type::float64);
}

/// Writes one model.
class Writer {
 public:
  Writer(const Model& model, const OnnxOptions& options)
      : model_(model),
        form_(scoring_form(model)),
        classes_(options.classes.value_or(classes_of(model))),
        count_(std::visit([](const auto& values) { return std::ssize(values); }, classes_)),
        order_(options.class_order),
        given_type_(options.precision == Precision::float32 ? Type::float32 : Type::float64) {
    Integers places(model.schema.task == Task::classify ? model.classes().size() : 2);
    std::iota(places.begin(), places.end(), 0);
    if (count_ != std::ssize(places) ||
        !(order_.empty() || std::ranges::is_permutation(order_, places))) {
      throw InvalidInput(
          "classes and class_order must have one entry for each of the model's classes");
    }
    if (order_.empty()) order_ = places;
    if (const auto* const expansion = std::get_if<KernelExpansion>(&form_.map)) {
      const std::size_t values = expansion->coefficients.columns() * model.schema.features;
      graph_.require_room(static_cast<double>(
          values * (given_type_ == Type::float32 ? sizeof(float) : sizeof(double))));
    }
    arithmetic_ = choose_arithmetic(model, form_, given_type_ == Type::float32);
    graph_.real_type = arithmetic_.single ? Type::float32 : Type::float64;
  }

  OnnxModel write() {
    for (const char* name : {"value", "label", "probabilities", "scores"}) graph_.reserve(name);
    const GraphInputs inputs(graph_, model_, form_, given_type_);
    const auto compute = [&](const Value& rows) { return results_of(inputs, rows); };
    const bool votes =
        form_.rule == DecisionRule::vote || form_.rule == DecisionRule::vote_breaking_ties;
    const std::size_t widest =
        std::max({widest_tensor(form_, arithmetic_), model_.schema.features,
                  static_cast<std::size_t>(votes && count_ > 2 ? count_ * count_ : 0)});
    const bool grows = std::cmp_greater(widest, inputs.width);
    const Texts outputs = write_outputs(
        grows ? in_blocks(inputs, widest, !takes_differences(form_, arithmetic_), compute)
              : compute(inputs.cells));

    Texts names;
    for (const auto& [name, columns] : inputs.columns_by_input) {
      names.push_back(name);
      std::ranges::for_each(columns, require_utf8);
    }
    std::map<std::string, std::string> metadata{
        {"columns", nlohmann::json(inputs.columns_by_input).dump()}};
    if (model_.schema.task == Task::classify) metadata["classes"] = listed_classes().dump();
    return {graph_.to_file(metadata), names.empty() ? Texts{"X"} : names, outputs,
            arithmetic_.single ? Precision::float32 : Precision::float64};
  }

 private:
  /// The values of a regression; or the places of the classes, any probabilities, and the scores.
  [[nodiscard]] Results results_of(const GraphInputs& inputs, const Value& rows) const {
    const Value x = inputs.features(rows);
    const Value scores = form_.groups ? scores_by_group(x, inputs.groups(rows), *form_.groups)
                                      : scores_of(x, form_, arithmetic_);
    const Type real = graph_.real_type;
    const auto outputs = static_cast<std::int64_t>(model_.schema.outputs);
    if (form_.rule == DecisionRule::values) return {{scores, real, outputs}};

    const bool in_order = std::ranges::is_sorted(order_);
    const auto ordered = [&](const Value& by_class) {
      return in_order ? by_class : columns(by_class, order_);
    };
    const Decisions decisions = decide(scores, form_, count_);
    Results results{{decisions.places, Type::int64, outputs}};
    if (!form_.prob_a.empty())
      results.push_back({ordered(probabilities_of(scores, form_, order_)), real, count_});
    if (count_ == 2) {
      results.push_back(
          {in_order ? decisions.scores : op("Neg", {decisions.scores}), real, outputs});
    } else {
      results.push_back({ordered(decisions.scores), real, count_});
    }
    return results;
  }

  Texts write_outputs(const Results& results) {
    Texts names{form_.rule == DecisionRule::values ? "value" : "label"};
    if (results.size() > 2) names.emplace_back("probabilities");
    if (results.size() > 1) names.emplace_back("scores");
    for (std::size_t k = 0; k < results.size(); ++k) {
      auto [value, type, width] = results[k];
      // A single column loses its axis, as in scikit-learn.
      const bool single = width == 1 && names[k] != "probabilities";
      if (single) value = op("Squeeze", {value, graph_.integers({1})});
      const Integers shape = single ? Integers{any_rows} : Integers{any_rows, width};
      if (type == Type::int64) {
        write_labels(value, classes_, shape);
      } else {
        graph_.output(names[k], type == given_type_ ? value : cast(value, given_type_), given_type_,
                      shape);
      }
    }
    return names;
  }

  [[nodiscard]] nlohmann::json listed_classes() const {
    const nlohmann::json all =
        std::visit([](const auto& values) { return nlohmann::json(values); }, classes_);
    nlohmann::json listed;
    for (const std::size_t place : order_) listed.push_back(all[place]);
    return listed;
  }

  const Model& model_;
  ScoringForm form_;
  OnnxClasses classes_;
  /// Of the classes, which is 2 for labels and inliers.
  std::int64_t count_;
  Integers order_;
  Type given_type_;
  Arithmetic arithmetic_{};
  Graph graph_;
};

}  // namespace
}  // namespace fitlet::exporting::onnx

namespace fitlet {

OnnxModel export_onnx(const Model& model, const OnnxOptions& options) {
  validate(model);
  return exporting::onnx::Writer(model, options).write();
}

bool is_onnx_path(const std::filesystem::path& path) {
  return data::lowered(path.extension().string()) == ".onnx";
}

Facts describe(const OnnxModel& exported) {
  return {{"inputs", exported.inputs},
          {"outputs", exported.outputs},
          {"computes_in",
           std::string(precision_names.at(static_cast<std::size_t>(exported.computes_in)))},
          {"file_bytes", std::int64_t{std::ssize(exported.file)}}};
}

}  // namespace fitlet
