#include "data/novelty.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/limits.hpp"
#include "data/marks.hpp"
#include "fitlet/options.hpp"

namespace fitlet::data {
namespace {

/// Among codes, M beside m may be the same value or another.
void refuse_twin(Cell cell, const Vocabulary& known, const Schema& schema,
                 const std::string& title) {
  if (schema.letter_case != LetterCase::by_column || !std::isnan(cell.number)) return;
  if (known.ignores_case()) return;
  const auto twin = std::ranges::find(known.spellings(), lowered(cell.text), lowered);
  if (twin == known.spellings().end()) return;
  throw InvalidInput(
      fmt::format("{} is {} and the model has {}, which could be one value or two\n"
                  "  hint: spell them alike, or start a model with {} or {}",
                  title, quote(cell.text), quote(*twin), spelled("letter_case", "ignore"),
                  spelled("letter_case", "keep")));
}

}  // namespace

void require_new_class(Cell cell, const Vocabulary& known, const Schema& schema,
                       const std::string& title) {
  if (known.size() >= max_classes) {
    throw InvalidInput(fmt::format("{} has more than {} classes", title, max_classes));
  }
  if (known.all_numbers() && std::isnan(cell.number)) {
    throw InvalidInput(fmt::format("{} {}", title, not_a_number(cell.text)));
  }
  const auto is_whole = [](double number) { return number == std::floor(number); };
  if (!is_whole(cell.number) && std::ranges::all_of(known.numbers(), is_whole)) {
    throw InvalidInput(
        fmt::format("{} is {}, but the model's classes are whole numbers\n"
                    "  hint: correct it; to predict amounts, start a model with {}",
                    title, cell.number, spelled("task", "regress")));
  }
  refuse_twin(cell, known, schema, title);
}

void require_new_category(Cell cell, const Vocabulary& known, const Schema& schema,
                          const std::string& title, bool declared) {
  refuse_twin(cell, known, schema, title);
  if (known.size() > 1 || known.all_numbers() || std::isnan(cell.number) || declared) return;
  throw InvalidInput(
      fmt::format("{} is a number, but has held only {}\n"
                  "  hint: if that marks a missing cell, start a model with {}",
                  title, quote(known.spellings()[0]), missing_option(known.spellings()[0])));
}

void warn_of_lookalike(const std::string& title, std::string_view text,
                       std::span<const std::string> known, std::vector<std::string>& warnings) {
  if (known.size() > max_categories) return;
  const auto twin = std::ranges::find(known, lookalike_key(text), lookalike_key);
  if (twin == known.end()) return;
  warnings.push_back(fmt::format("{} has {} and the model has {}, which are kept apart", title,
                                 quote(text), quote(*twin)));
}

void take_in(const Novelty& novelty, Schema& schema) {
  const std::string spelling = spelling_of(novelty.text, novelty.number);
  if (novelty.kind == Novelty::Kind::label) return schema.labels.push_back(spelling);
  if (novelty.kind == Novelty::Kind::index) {
    schema.features = novelty.place + 1;
    return;
  }
  Column& column = schema.columns[novelty.place];
  column.awaited = false;
  column.role = novelty.amount ? ColumnRole::number : ColumnRole::category;
  if (novelty.amount) {
    column.fill = novelty.number;
  } else {
    column.categories.push_back(spelling);
  }
  ++schema.features;
}

}  // namespace fitlet::data
