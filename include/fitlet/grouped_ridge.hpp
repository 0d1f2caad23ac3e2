#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "fitlet/ridge.hpp"

namespace fitlet {

namespace grouped {
struct Groups;
}  // namespace grouped

/// What tells a group from the others: a whole number, or a text that the caller owns.
///
/// Texts are compared as written, except that "7" and "7.0" are one. A value matches any spelling
/// of it: 7 matches "007", and "1.5e+0" matches "1.50". Values are whole numbers, numbers with a
/// signed exponent, true and false, and ISO dates and times.
///
/// A key may have several parts, such as a shop and an item, which are each compared in that way.
/// All the keys of a model have equally many.
struct GroupKey {
  /// Throws InvalidInput from 2^63 on.
  template <std::integral Whole>
  GroupKey(Whole whole) : number(static_cast<std::int64_t>(whole)), is_value(true) {
    if (whole > 0 && number < 0) refuse(static_cast<std::uint64_t>(whole));
  }
  /// Throws InvalidInput if the text is empty.
  GroupKey(std::string_view spelling);
  GroupKey(const std::string& spelling) : GroupKey(std::string_view(spelling)) {}
  GroupKey(const char* spelling) : GroupKey(std::string_view(spelling)) {}

  /// Adds a part to the text of a key, which may be empty so far.
  static void add_part(std::string& text, const GroupKey& part);
  /// The text of the key that has these parts, as in `GroupKey::joined({"north", 7})`.
  [[nodiscard]] static std::string joined(std::initializer_list<GroupKey> parts);
  /// Just the key itself, unless it has several.
  [[nodiscard]] std::vector<GroupKey> parts() const;

  /// For people to read. Several parts have a bar between them.
  [[nodiscard]] std::string spelling() const;
  bool operator==(const GroupKey& other) const {
    return number == other.number && text == other.text;
  }

  /// For a text, a hash of it or of what it spells.
  std::int64_t number = 0;
  /// Empty for a whole number.
  std::string_view text{};
  bool is_value = false;

 private:
  [[noreturn]] static void refuse(std::uint64_t whole);
};

/// A key for each row, which the caller owns. A vector or an array converts to it.
using GroupKeys = std::variant<std::span<const std::int64_t>, std::span<const std::string>,
                               std::span<const std::string_view>>;

/// A key, or one part of it, for each group: as numbers if all are whole numbers.
using KeyColumn = std::variant<std::vector<std::int64_t>, std::vector<std::string>>;

/// Everything that a GroupedRidge has learned, as plain arrays for storage. docs/model-format.md
/// describes their columns.
struct GroupedState {
  RidgeOptions options;
  bool adaptive_std = false;
  std::size_t features = 0;
  /// Numbers, if all the keys came as such.
  KeyColumn keys;
  /// These have a row for each group, or none if the options do not call for them.
  Matrix models;
  Matrix recent_errors;
  Matrix windows;
  /// The rows of each group's window in turn, and for a time window their times.
  Matrix kept_rows;
  Matrix kept_times;
  Lineage lineage;
  /// Whether a group may have learned wild cells, for which it could refuse even ordinary rows.
  bool has_large_values = false;
};

/// A ridge model of one output for each key. Each is the OnlineRidge of its own rows, up to
/// rounding, and the methods are those of OnlineRidge unless they say otherwise.
///
/// Rows may come in any order, and a new key starts a new group. Groups are numbered in the order
/// of their first rows, which is the order of every result that has a row for each group. Asked
/// about a key that it does not know, the model predicts NaN, with an infinite deviation.
///
/// A group of n features takes about 4n^2 + 36n + 64 bytes, and more with a window. A call that
/// throws InvalidInput or Cancelled leaves every group as it was. Const methods may run
/// concurrently.
class GroupedRidge {
 public:
  /// A group forgets only as its own rows arrive. Random features and huber are refused.
  ///
  /// `adaptive_std` makes the deviation of a prediction follow its group's recent errors, so that
  /// 1.96 of them cover 95% of that group's targets even if the noise changes or is far from
  /// normal.
  explicit GroupedRidge(std::size_t features, const RidgeOptions& options = {},
                        bool adaptive_std = false);
  /// Throws InvalidInput if the arrays do not fit together.
  explicit GroupedRidge(const GroupedState& state);
  GroupedRidge(const GroupedRidge& other);
  GroupedRidge(GroupedRidge&& other) noexcept;
  GroupedRidge& operator=(GroupedRidge other) noexcept;
  ~GroupedRidge();

  /// Starts a group without rows for each key that is new, such as a bandit's arms.
  void add_groups(const GroupKeys& keys);

  void learn_one(std::span<const double> x, double y, const GroupKey& key, double weight = 1.0);
  void fit(const Samples& x, std::span<const double> y, const GroupKeys& keys,
           std::span<const double> weights = {});
  /// Only a time window takes `times`.
  void partial_fit(const Samples& x, std::span<const double> y, const GroupKeys& keys,
                   std::span<const double> weights = {}, std::span<const Time> times = {});
  /// A group's first row is predicted as 0, as by a new OnlineRidge.
  std::vector<double> prequential(const Samples& x, std::span<const double> y,
                                  const GroupKeys& keys, std::span<const double> weights = {});
  std::pair<std::vector<double>, std::vector<double>> prequential_with_std(
      const Samples& x, std::span<const double> y, const GroupKeys& keys,
      std::span<const double> weights = {});
  /// Each row of the result is about that row's own group.
  RidgePath path(const Samples& x, std::span<const double> y, const GroupKeys& keys,
                 std::span<const double> weights = {}, std::span<const Time> times = {});

  [[nodiscard]] double predict_one(std::span<const double> x, const GroupKey& key) const;
  [[nodiscard]] double predict_one_std(std::span<const double> x, const GroupKey& key) const;
  [[nodiscard]] std::vector<double> predict(const Samples& x, const GroupKeys& keys) const;
  [[nodiscard]] std::vector<double> predict_std(const Samples& x, const GroupKeys& keys) const;
  [[nodiscard]] std::vector<double> leverage(const Samples& x, const GroupKeys& keys) const;

  /// Writes each group's prediction for x, plus `widths` times the root of x's leverage in it. One
  /// width for all gives the upper bounds of LinUCB; a normal draw for each, Thompson sampling.
  /// With an intercept, a group without rows scores infinity, so a bandit tries it first.
  void bounds(std::span<const double> x, std::span<const double> widths,
              std::span<double> scores) const;

  /// Adds the groups of `other`. Those that both have are merged as by OnlineRidge::merge(), with
  /// its refusals, and not with adaptive_std. Models without a key in common always merge.
  void merge(const GroupedRidge& other, bool same_start = false);

  /// As OnlineRidge::widened() if the places increase, and otherwise as rearranged().
  [[nodiscard]] GroupedRidge rearranged(std::size_t features,
                                        std::span<const std::size_t> places) const;

  [[nodiscard]] std::size_t groups() const;
  /// Its text lasts until the model next changes.
  [[nodiscard]] GroupKey key(std::size_t group) const;
  /// How many parts each key has.
  [[nodiscard]] std::size_t key_parts() const;
  /// One for each part, with texts as spelling() gives them.
  [[nodiscard]] std::vector<KeyColumn> key_columns() const;
  [[nodiscard]] std::optional<std::size_t> find(const GroupKey& key) const;
  /// A copy of one group's model.
  [[nodiscard]] OnlineRidge group(std::size_t group) const;
  [[nodiscard]] double feature_mean(std::size_t group, std::size_t feature) const;

  // Each of these has a row or a value for each group. A covariance is a row of n by n values, and
  // the leverages are those of all the rows of x.
  [[nodiscard]] Matrix coef() const;
  [[nodiscard]] std::vector<double> intercept() const;
  [[nodiscard]] std::vector<double> noise_std() const;
  [[nodiscard]] Matrix coef_std() const;
  [[nodiscard]] Matrix covariance() const;
  [[nodiscard]] Matrix leverage(const Samples& x) const;
  [[nodiscard]] std::vector<std::int64_t> group_rows() const;
  /// A row for each draw, of n values for each group.
  [[nodiscard]] Matrix sample_coef(std::size_t size, std::uint64_t random_state,
                                   double noise_std = 0.0) const;

  [[nodiscard]] std::size_t features() const;
  /// By all the groups together.
  [[nodiscard]] std::uint64_t rows_seen() const;
  [[nodiscard]] const RidgeOptions& options() const;
  [[nodiscard]] bool adaptive_std() const;
  void set_n_jobs(int n_jobs);
  [[nodiscard]] GroupedState state() const;

  /// The shards whose rows the model holds.
  [[nodiscard]] const Lineage& lineage() const;
  void set_lineage(Lineage lineage);

 private:
  std::unique_ptr<grouped::Groups> groups_;
};

}  // namespace fitlet
