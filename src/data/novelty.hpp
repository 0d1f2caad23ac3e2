#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "data/cells.hpp"
#include "data/vocabulary.hpp"
#include "fitlet/schema.hpp"

// Values that a schema does not know: which of them are slips, and how it takes in the others.
// A `title` is what messages call the value's column.
namespace fitlet::data {

/// A value that the schema must take in before its row can be encoded.
struct Novelty {
  enum class Kind : std::uint8_t { label, value, index };

  Kind kind;
  /// For a value, the place in Schema::columns of its category or awaited column. For a LIBSVM
  /// index, its feature.
  std::size_t place;
  std::string text;
  double number;
  /// An awaited column that starts with this value holds numbers, not categories.
  bool amount = false;
};

/// These throw InvalidInput if the cell is likelier a slip than a new class, or a new category. A
/// column that is `declared` to hold categories may have numbers among them.
void require_new_class(Cell cell, const Vocabulary& known, const Schema& schema,
                       const std::string& title);
void require_new_category(Cell cell, const Vocabulary& known, const Schema& schema,
                          const std::string& title, bool declared);

/// Warns of a new value that differs from a known one only in full-width letters or a full stop.
void warn_of_lookalike(const std::string& title, std::string_view text,
                       std::span<const std::string> known, std::vector<std::string>& warnings);

void take_in(const Novelty& novelty, Schema& schema);

}  // namespace fitlet::data
