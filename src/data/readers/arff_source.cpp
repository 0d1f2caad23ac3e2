#include "data/readers/arff_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "data/limits.hpp"
#include "fitlet/error.hpp"

namespace fitlet::data {
namespace {

/// Steps through the values of a line, which commas and blanks part, up to a comment.
class Tokens {
 public:
  explicit Tokens(std::string_view line) : rest_(line) {}

  [[nodiscard]] bool at_end() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(", \t"), rest_.size()));
    return rest_.empty() || rest_[0] == '%';
  }
  /// Steps over `brace` if it comes next.
  bool skip(char brace) {
    const bool found = !at_end() && rest_[0] == brace;
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }
  /// The next value, without its quotes and escapes. It lasts until the next call.
  std::string_view take(std::string_view what) {
    if (at_end() || rest_[0] == '{' || rest_[0] == '}')
      throw InvalidInput(fmt::format("expected {}", what));
    quoted_ = rest_[0] == '\'' || rest_[0] == '"';
    if (!quoted_) {
      const auto ends = [](char c) {
        return c == ',' || is_blank(c) || c == '{' || c == '}' || c == '%';
      };
      const std::string_view value(rest_.begin(), std::ranges::find_if(rest_, ends));
      rest_.remove_prefix(value.size());
      return value;
    }
    value_.clear();
    std::size_t at = 1;
    for (; at < rest_.size() && rest_[at] != rest_[0]; ++at) {
      const bool escaped = rest_[at] == '\\' && at + 1 < rest_.size();
      const char c = rest_[escaped ? ++at : at];
      value_ += !escaped ? c : c == 'n' ? '\n' : c == 't' ? '\t' : c == 'r' ? '\r' : c;
    }
    if (at == rest_.size()) throw InvalidInput("a quote is not closed");
    rest_.remove_prefix(at + 1);
    return value_;
  }
  [[nodiscard]] bool was_quoted() const { return quoted_; }

 private:
  std::string_view rest_;
  std::string value_;
  bool quoted_ = false;
};

class ArffSource final : public TextSource {
 public:
  ArffSource(TextInput text, const SourceRequest& request) : TextSource(std::move(text)) {
    heading_ = {.source = text_.name(), .case_sensitive = true, .description = "ARFF file"};
    for (bool in_header = true; in_header;) {
      const std::optional<std::string_view> line = text_.next_line();
      try {
        if (!line) throw InvalidInput("the file ends before @data");
        in_header = declare(Tokens(*line));
      } catch (const InvalidInput& error) {
        throw InvalidInput(fmt::format("{}: {}", heading_.place(text_.lines()), error.what()));
      }
    }
    if (request.first_lines > 0) text_.end_after_lines(request.first_lines);
  }

  /// A short sparse line makes a whole row of cells, so a piece is limited by its rows too.
  void cut(Piece& piece) override {
    text_.cut(piece, [this](std::string_view text) {
      text = text.substr(0, whole_lines(text));
      std::string_view rest = text;
      for (std::size_t rows = 1 + piece_bytes / heading_.columns(); rows > 0 && !rest.empty();
           --rows)
        take_line(rest);
      return text.size() - rest.size();
    });
  }

 private:
  struct Attribute {
    /// The declared values of a nominal attribute.
    std::set<std::string, std::less<>> values{};
    /// What a sparse row means by leaving it out: 0, or the first declared value.
    std::string omitted{};
  };

  /// Takes a line of the header. Returns false for @data.
  bool declare(Tokens tokens) {
    if (tokens.at_end()) return true;
    const std::string keyword = lowered(tokens.take("@attribute or @data"));
    if (keyword == "@relation") return true;
    if (keyword == "@data" && !attributes_.empty()) return false;
    if (keyword != "@attribute")
      throw InvalidInput(fmt::format("found {}, expected @attribute", quote(keyword)));
    if (attributes_.size() == max_columns) {
      throw InvalidInput(
          fmt::format("there are more than the limit of {} attributes", max_columns));
    }
    heading_.names.emplace_back(tokens.take("a name"));
    Attribute& attribute = attributes_.emplace_back();
    ColumnType& type = heading_.types.emplace_back(ColumnType::category);
    if (tokens.skip('{')) {
      while (!tokens.skip('}')) {
        const std::string_view value = tokens.take("a value or }");
        if (attribute.values.empty()) attribute.omitted = value;
        attribute.values.emplace(value);
      }
      return true;
    }
    const std::string_view name = tokens.take("a type");
    if (!is_one_of(name, {"numeric", "real", "integer", "string", "date"})) {
      throw InvalidInput(fmt::format(
          "the type is {}, expected numeric, string, date or values in braces", quote(name)));
    }
    type = is_one_of(name, {"string"}) ? ColumnType::text
           : is_one_of(name, {"date"}) ? ColumnType::time
                                       : ColumnType::amount;
    return true;
  }

  void parse(Piece& piece) const override {
    Cells& cells = piece.cells;
    // The row that a sparse line starts from.
    std::vector<double> omitted;
    piece.lines = 0;
    for (std::string_view rest = piece.bytes; !rest.empty();) {
      Tokens tokens(take_line(rest));
      ++piece.lines;
      if (tokens.at_end()) continue;
      try {
        double* const values = cells.begin_row();
        tokens.skip('{') ? read_sparse(tokens, omitted, values, cells)
                         : read_dense(tokens, values, cells);
        if (tokens.skip('{') && (to_number(tokens.take("a weight")) != 1 || !tokens.skip('}'))) {
          throw InvalidInput(
              "the row has a weight in braces\n  hint: make the weights an attribute");
        }
        if (!tokens.at_end())
          throw InvalidInput(
              fmt::format("found more than {}", counted(attributes_.size(), "value")));
        cells.end_row(piece.lines);
      } catch (const InvalidInput& error) {
        cells.reject_row(piece.lines, error.what());
      }
    }
  }

  void read_dense(Tokens& tokens, double* values, Cells& cells) const {
    for (std::size_t column = 0; column < attributes_.size(); ++column) {
      if (tokens.at_end()) {
        throw InvalidInput(fmt::format("found {}, expected {}\n  hint: write a missing value as ?",
                                       counted(column, "value"), attributes_.size()));
      }
      values[column] = read_value(tokens, column, cells);
    }
  }

  void read_sparse(Tokens& tokens, std::vector<double>& omitted, double* values,
                   Cells& cells) const {
    for (std::size_t column = omitted.size(); column < attributes_.size(); ++column) {
      const bool amount = heading_.types[column] == ColumnType::amount;
      omitted.push_back(store(amount ? "0" : attributes_[column].omitted, column, cells));
    }
    std::ranges::copy(omitted, values);
    for (double least = 0; !tokens.skip('}'); ++least) {
      const std::string_view text = tokens.take("an index or }");
      const double index = to_number(text);
      if (!(index >= least && index < static_cast<double>(attributes_.size())) ||
          index != std::floor(index)) {
        throw InvalidInput(fmt::format("found {}, expected indices that rise from 0 to {}",
                                       quote(text), attributes_.size() - 1));
      }
      least = index;
      values[static_cast<std::size_t>(index)] =
          read_value(tokens, static_cast<std::size_t>(index), cells);
    }
  }

  double read_value(Tokens& tokens, std::size_t column, Cells& cells) const {
    const std::string_view text = tokens.take("a value");
    if (text == "?" && !tokens.was_quoted()) return no_number;
    if (heading_.types[column] == ColumnType::category && uses_[column] != CellUse::skip &&
        !attributes_[column].values.contains(text)) {
      throw InvalidInput(fmt::format("{} is {}, which its @attribute does not declare",
                                     heading_.title(column), quote(text)));
    }
    return store(text, column, cells);
  }

  /// Only ? is missing, so every other text counts as quoted.
  double store(std::string_view text, std::size_t column, Cells& cells) const {
    return cells.store(text, column, uses_[column], {}, true);
  }

  std::vector<Attribute> attributes_;
};

}  // namespace

bool looks_like_arff(TextInput& text) {
  return is_one_of(trimmed(text.start_past_comments('%', 10)), {"@relation", "@attribute"});
}

std::unique_ptr<CellSource> open_arff(TextInput text, const SourceRequest& request) {
  return std::make_unique<ArffSource>(std::move(text), request);
}

}  // namespace fitlet::data
