#include "pipeline/stream_source.hpp"

#include <fmt/format.h>

#include <utility>

#include "fitlet/error.hpp"
#include "fitlet/online_model.hpp"
#include "pipeline/by_group.hpp"
#include "pipeline/online_learner.hpp"

namespace fitlet::pipeline {
namespace {

Model load_online(const std::filesystem::path& path) {
  Model model = Model::load(path);
  require_online(model);
  return model;
}

template <class Ridge>
bool has_grown_from(const Ridge& now, const Ridge& then) {
  // Every model includes a blank one, so its options must tell.
  const auto settings = [](const RidgeOptions& of) {
    return std::tie(of.alpha, of.fit_intercept, of.forgetting, of.window, of.random_features,
                    of.time_window, of.huber);
  };
  return now.lineage().includes(then.lineage()) && now.rows_seen() >= then.rows_seen() &&
         now.features() >= then.features() && settings(now.options()) == settings(then.options());
}

bool has_grown_from(const Model& later, const Model& earlier) {
  if (grouped_in(later) != nullptr && grouped_in(earlier) != nullptr)
    return has_grown_from(*grouped_in(later), *grouped_in(earlier));
  return has_grown_from(regression_of(later), regression_of(earlier));
}

}  // namespace

std::optional<StreamSource> find_source(const std::filesystem::path& base,
                                        const std::filesystem::path& output) {
  std::optional<Model> given;
  if (exists(base)) given = load_online(base);
  std::error_code error;
  if (given && equivalent(base, output, error)) return StreamSource{std::move(*given), true};
  if (!is_regular_file(output, error) || is_empty(output, error)) {
    return given ? std::optional(StreamSource{std::move(*given)}) : std::nullopt;
  }
  std::string cause = "it has not grown from " + base.string();
  try {
    Model saved = load_online(output);
    if (!given || has_grown_from(saved, *given)) return StreamSource{std::move(saved), true};
  } catch (const InvalidInput& refusal) {
    cause = refusal.what();
  }
  throw InvalidInput(
      fmt::format("{0} would be lost, and the stream cannot go on from it: {1}\n"
                  "  hint: name {0} as the model, delete it, or choose another output",
                  output.string(), cause));
}

}  // namespace fitlet::pipeline
