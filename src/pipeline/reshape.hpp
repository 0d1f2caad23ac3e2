#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "fitlet/model.hpp"

// Gives an online model other features or classes: its schema, learner and ledger together.
namespace fitlet::pipeline {

/// Takes the columns of `schema`, with feature j at places[j]. In the rows so far, a new column of
/// numbers was missing, and every other new feature was 0.
void spread_features(Model& model, const Schema& schema, std::span<const std::size_t> places);

/// Takes `labels`, with class k at places[k]. Only a class that the learner lacks may be `dropped`.
void move_classes(Model& model, std::vector<std::string> labels,
                  std::span<const std::size_t> places);

/// Where each of `count` things goes if only `kept` stay, which increase.
[[nodiscard]] std::vector<std::size_t> places_among(std::span<const std::size_t> kept,
                                                    std::size_t count);

}  // namespace fitlet::pipeline
