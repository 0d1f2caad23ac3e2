#include "fitlet/separators.hpp"

#include "fitlet/error.hpp"
#include "fitlet/text.hpp"

namespace fitlet {

char parse_delimiter(std::string_view text) {
  if (text == "tab" || text == "\\t") return '\t';
  if (text == "space") return ' ';
  if (text.size() == 1 && std::string_view(",;|\t :^~").find(text[0]) != std::string_view::npos)
    return text[0];
  throw InvalidOption("must be tab, space or one of , ; | : ^ ~; got " + data::quote(text));
}

char parse_decimal(std::string_view text) {
  if (text == "." || text == "point") return '.';
  if (text == "," || text == "comma") return ',';
  throw InvalidOption("must be '.' or ',', got " + data::quote(text));
}

char parse_thousands(std::string_view text) {
  if (text == "space" || text == " ") return ' ';
  if (text == "apostrophe" || text == "'") return '\'';
  if (text == "." || text == "point" || text == "," || text == "comma") return parse_decimal(text);
  throw InvalidOption("must be point, comma, space or apostrophe, got " + data::quote(text));
}

}  // namespace fitlet
