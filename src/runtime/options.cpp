#include "fitlet/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <stdexcept>

#include "fitlet/error.hpp"

namespace fitlet {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr Range positive_or_infinite = {0, infinity, true, "above 0"};
constexpr Range count_from_one = {1, INT32_MAX, false, "from 1 to 2147483647"};

constexpr OptionSpec table[] = {
    // Ridge
    {"alpha",
     "Penalty on the weights",
     {1e-100, 1e100, false, "from 1e-100 to 1e100"},
     "for least squares use one that is tiny beside the features' squares, like 1e-9"},
    {"fit_intercept", "Learn an intercept, which is not penalised"},
    {"forgetting",
     "Decay per row: remember about 1 / (1 - this) rows",
     {1e-6, 1, false, "from 1e-6 to 1"},
     "use 1 to weight all rows equally"},
    {"window", "Be the model of just the latest N rows", count_from_one},
    {"time_window", "Be the model of the rows in this span of time, such as 30d, 90min or 2.5",
     positive},
    {"huber",
     "Give less weight to a row whose residual passes this many deviations of the noise; try 2",
     {0.1, 1e100, false, "from 0.1 to 1e100"},
     "2 suits most data"},
    {"path", "Write the coefficients after each row, as CSV; rows with gaps are passed over"},
    {"random_features", "Learn on N random Fourier features of an RBF kernel", count_from_one},
    {"group", "Keep a model for each key in this column, or in these together"},
    {"adaptive_std", "Make each group's standard deviations follow its recent errors"},
    {"select", "Keep the N features that leave-one-out picks", count_from_one},

    // SVMs
    {"kernel", "The kernel"},
    {"C", "Price of a margin error", positive_or_infinite},
    {"gamma", "The kernel's coefficient", not_negative},
    {"degree", "Of the polynomial kernel", {0, INT32_MAX, false, "0 or more"}},
    {"coef0", "Constant of the poly and sigmoid kernels"},
    {"epsilon", "Regression errors up to this are free", not_negative},
    {"nu", "Bound the share of margin errors by this: nu-SVC or nu-SVR", fraction},
    {"class_weight",
     "Multiplies the weight of a class's rows",
     {0, 1e100, false, "from 0 to 1e100"}},
    {"probability", "Also fit class probabilities"},
    {"break_ties", "Give a tied vote to the class with the highest score, and not to the first"},
    {"tol", "Tolerance of the stopping rule", positive},
    {"max_iter",
     "Most steps for each problem (default: by its size)",
     {-1, 1e18, false, "from 0 to 1e18, or -1 for the default bound"}},
    {"cache_size", "Megabytes of kernel values to keep", positive_or_infinite},

    // Data
    {"target", "What to predict (default: the last column, or the model's own)"},
    {"features", "The columns to learn from (default: all the others)"},
    {"ignore", "Columns to leave out"},
    {"keep", "Columns to use though they seem to name or count the rows"},
    {"missing", "Further marks of a missing cell; the model keeps them"},
    {"time", "The column of each row's time, for a time window or a path"},
    {"date_order", "Which number of a date such as 03/04/2021 is the day"},
    {"categorical", "Columns to encode one-hot, whatever they hold"},
    {"letter_case", "Whether letter case, or a zero as in 250.10, tells values apart"},
    {"task", "Overrides what the target suggests"},
    {"labels", "A second file that holds the targets"},
    {"format", "The kind of file"},
    {"delimiter", "Between cells: , ; | tab space"},
    {"decimal", "The decimal mark: . or ,"},
    {"thousands", "The thousands separator: point, comma, space, apostrophe"},
    {"header", "The first row names the columns"},
    {"skip_rows", "Lines to skip at the top", {0, INT32_MAX, false, "from 0 to 2147483647"}},
    {"all_rows", "Rows that look like totals or a second table are samples"},
    {"zero_based", "LIBSVM indices start at 0"},

    // Linear SVMs
    {"linear", "Train a linear SVM, which is far quicker on many rows or features"},
    {"loss", "Of a linear SVM (default: squared_hinge, or epsilon_insensitive to regress)"},
    {"penalty", "On a linear SVM's weights; l1 leaves many of them 0"},
    {"intercept_scaling",
     "The value of the feature whose weight is the intercept; raise it to penalise that less",
     {0, 1e100, true, "above 0 and at most 1e100"}},

    // Compact SVMs
    {"n_centers",
     "Train an RBF machine with this many learned centres; auto lets held-out rows choose",
     {1, 1e5, false, "from 1 to 100000"}},
    {"max_bytes",
     "Train one in integers, whose exported tables take no more than this, such as 8KB",
     {1, 1e12, false, "from 1 to 1e12"}},

    // Any learner
    {"scale", "How to scale each feature"},
    {"cv", "Report the error over this many folds", {2, INT32_MAX, false, "2 or more"}},
    {"tune", "Pick C and gamma from a grid, or from the lists given for them"},
    {"scoring", "What the search maximises, by scikit-learn's name (default: accuracy, or r2)"},
    {"pos_label",
     "The class of two that F1, precision and recall are about (default: 1, true or yes, or else "
     "the rarer)"},
    {"random_state", "The seed of whatever is random", {0, 9e18, false, "from 0 to 9e18"}},
    {"weight", "The column of each row's weight; the model remembers it"},
    {"n_jobs",
     "Most threads to use (default: all cores that help)",
     {-4096, 4096, false, "from -4096 to 4096"}},
};

/// A property of the program, which the command sets once as it starts.
std::atomic<bool> as_flags = false;

/// The flag without its dashes.
std::string flag_word(std::string_view name) {
  if (name == "letter_case") return "case";
  if (name == "n_centers") return "centers";
  if (name == "fit_intercept") return "intercept";
  std::string word(name);
  std::ranges::replace(word, '_', '-');
  return word;
}

}  // namespace

const OptionSpec& option_named(std::string_view name) {
  const auto* const found = std::ranges::find(table, name, &OptionSpec::name);
  if (found == std::end(table)) throw std::logic_error(fmt::format("no option is named {}", name));
  return *found;
}

void require_in_range(std::string_view name, double value) {
  const OptionSpec& option = option_named(name);
  if (option.range.contains(value)) return;
  throw InvalidOption(fmt::format("{} must be {}, got {}{}{}", spelled(name), option.range.words,
                                  value, option.remedy.empty() ? "" : "; ", option.remedy));
}

std::string spelled(std::string_view name) {
  if (!as_flags) return std::string(name);
  return (name.size() == 1 ? "-" : "--") + flag_word(name);
}

std::string spelled(std::string_view name, std::string_view value) {
  if (value == "true") return spelled(name) + (as_flags ? "" : "=True");
  if (value == "false") return as_flags ? "--no-" + flag_word(name) : spelled(name) + "=False";
  if (as_flags) return fmt::format("{} {}", spelled(name), value);
  const bool number = value.find_first_not_of("0123456789") == value.npos;
  // Messages count columns from 1, and Python would take a bare number as a position from 0.
  const bool of_column = name == "target" || name == "features" || name == "ignore" ||
                         name == "keep" || name == "categorical";
  if (number && of_column) return fmt::format("{}=\"number:{}\"", name, value);
  const bool bare = number || value.starts_with('"');
  return fmt::format("{0}={2}{1}{2}", name, value, bare ? "" : "\"");
}

void spell_options_as_flags() { as_flags = true; }

}  // namespace fitlet
