// What an id may be.
#include "host/gallery/tables/ids.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <optional>
#include <utility>

#include "faceveil/error.hpp"
#include "faceveil/printable.hpp"
#include "host/base/csv.hpp"

namespace faceveil {
namespace {

using CodePoint = utf8proc_int32_t;
using CodePoints = std::vector<CodePoint>;

constexpr CodePoint kNoBreakSpace = 0xA0, kNonJoiner = 0x200C, kJoiner = 0x200D;
constexpr CodePoint kIdeographicSpace = 0x3000, kKeycap = 0x20E3;
constexpr int kViramaClass = 9;

std::optional<CodePoints> decoded(std::string_view text) {
  CodePoints points;
  while (!text.empty()) {
    const utf8proc_ssize_t length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                         &points.emplace_back());
    if (length < 0) return std::nullopt;
    text.remove_prefix(length);
  }
  return points;
}

std::string encoded(CodePoint point) {
  utf8proc_uint8_t bytes[4];
  return {bytes, bytes + utf8proc_encode_char(point, bytes)};
}

bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

// In form NFC. `text` is UTF-8.
std::string composed(std::string_view text) {
  utf8proc_uint8_t* result = nullptr;
  const utf8proc_ssize_t length =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                   &result, UTF8PROC_COMPOSE);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(result, std::free);
  if (length < 0) throw std::bad_alloc();
  return {result, result + length};
}

bool within(CodePoint point, std::initializer_list<std::pair<CodePoint, CodePoint>> ranges) {
  return std::ranges::any_of(
      ranges, [&](const auto& range) { return point >= range.first && point <= range.second; });
}

bool is_control(CodePoint point) { return utf8proc_category(point) == UTF8PROC_CATEGORY_CC; }

bool is_odd_space(CodePoint point) {
  const utf8proc_category_t category = utf8proc_category(point);
  return point != ' ' && (category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL ||
                          category == UTF8PROC_CATEGORY_ZP || point == 0x2800);  // blank braille
}

// Unicode's default ignorable code points, those that are reserved for more, and a few blanks.
bool has_no_glyph(CodePoint point) {
  return utf8proc_get_property(point)->ignorable != 0 ||
         within(point,
                {{0x2065, 0x2065}, {0xFFF0, 0xFFFC}, {0x1D159, 0x1D159}, {0xE0000, 0xE0FFF}});
}

bool is_letter(CodePoint point) {
  const utf8proc_category_t category = utf8proc_category(point);
  return category == UTF8PROC_CATEGORY_LO || category == UTF8PROC_CATEGORY_LM;
}

bool is_mongolian(CodePoint point) { return is_letter(point) && within(point, {{0x1820, 0x18AA}}); }

// Of Arabic, Syriac, N'Ko or Mongolian.
bool is_cursive(CodePoint point) {
  return is_mongolian(point) ||
         (is_letter(point) && within(point, {{0x622, 0x77F}, {0x7CA, 0x7EA}, {0x8A0, 0x8C8}}));
}

// Alef, dal, reh, waw and their kin never join the letter that follows.
bool joins_onward(CodePoint point) {
  return is_cursive(point) && !within(point, {{0x622, 0x625},
                                              {0x627, 0x627},
                                              {0x629, 0x629},
                                              {0x62F, 0x632},
                                              {0x648, 0x648},
                                              {0x671, 0x677},
                                              {0x688, 0x699},
                                              {0x6C0, 0x6C0},
                                              {0x6C3, 0x6CB},
                                              {0x6CD, 0x6CD},
                                              {0x6CF, 0x6CF},
                                              {0x6D2, 0x6D5}});
}

// Whether a character with no glyph changes how its neighbours are drawn. For the joiners this
// follows the contexts of RFC 5892, appendix A.
bool shapes_its_neighbours(const CodePoints& text, std::size_t at) {
  if (at == 0) return false;
  const CodePoint point = text[at], before = text[at - 1];
  const CodePoint after = at + 1 < text.size() ? text[at + 1] : 0;
  const auto is_symbol = [](CodePoint one) {
    return utf8proc_category(one) == UTF8PROC_CATEGORY_SO;
  };
  const auto combining = [](CodePoint one) { return utf8proc_get_property(one)->combining_class; };
  if (point == kJoiner || point == kNonJoiner) {
    if (combining(before) == kViramaClass) return point == kJoiner || is_letter(after);
    if (combining(after) == kViramaClass) return is_letter(before);
    // Vowel marks, and an emoji's style and skin tone, stand between it and its letter.
    std::size_t base = at - 1;
    while (base > 0 && (combining(text[base]) != 0 ||
                        within(text[base], {{0xFE0F, 0xFE0F}, {0x1F3FB, 0x1F3FF}}))) {
      --base;
    }
    if (joins_onward(text[base])) return is_cursive(after) == (point == kNonJoiner);
    return point == kJoiner && is_symbol(text[base]) && is_symbol(after);
  }
  // Variation selectors: of emoji, of Mongolian, and of the ideographs in Japanese names.
  if (within(point, {{0xFE0E, 0xFE0F}})) return is_symbol(before) || after == kKeycap;
  if (within(point, {{0x180B, 0x180F}})) return is_mongolian(before);
  return within(point, {{0xFE00, 0xFE02}, {0xE0100, 0xE01EF}}) &&
         within(before, {{0x3400, 0x9FFF}, {0xF900, 0xFAFF}, {0x20000, 0x323AF}});
}

// Whether a reader would miss the character, or take it for a plain space.
bool is_invisible(const CodePoints& text, std::size_t at) {
  if (has_no_glyph(text[at])) return !shapes_its_neighbours(text, at);
  const bool inside = at > 0 && at + 1 < text.size();
  // A Japanese name has the first, and Mongolian the second before a suffix.
  const bool belongs = inside && (text[at] == kIdeographicSpace ||
                                  (text[at] == 0x202F && is_mongolian(text[at + 1])));
  return is_odd_space(text[at]) && !belongs;
}

// With what `replace` gives for each invisible character. `text` is UTF-8.
template <class Replace>
std::string with_invisibles(const CodePoints& text, Replace replace) {
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    result += is_invisible(text, at) ? replace(text[at]) : encoded(text[at]);
  }
  return result;
}

}  // namespace

std::string canonical_id(std::string_view id, IdUse use) {
  const auto check_size = [](std::string_view text, std::size_t most) {
    if (text.size() <= most) return;
    throw Error(fmt::format("the id has {} bytes, and the limit is {}", text.size(), kMaxIdBytes));
  };
  id = host::trimmed(id);
  if (id.empty()) throw Error("the id is empty");
  // Composing takes quadratic time, and leaves at least a quarter of the bytes.
  const bool is_plain = is_plain_ascii(id);
  check_size(id, is_plain ? kMaxIdBytes : 4 * kMaxIdBytes);
  if (is_plain) return std::string(id);

  if (!decoded(id)) throw Error("the id is not UTF-8; save it in that encoding");
  CodePoints points = *decoded(composed(id));
  std::ranges::replace(points, kNoBreakSpace, ' ');
  std::string text;
  for (const CodePoint point : points) text += encoded(point);
  check_size(text, kMaxIdBytes);
  if (std::ranges::any_of(points, is_control)) {
    throw Error(fmt::format("the id {:?} holds a control character", text));
  }
  for (std::size_t at = 0; use == IdUse::New && at < points.size(); ++at) {
    if (!is_invisible(points, at)) continue;
    throw Error(fmt::format("the id \"{}\" holds an invisible character, U+{:04X}; type it anew",
                            host::spelled_out(text), points[at]));
  }
  return text;
}

std::string visible_id(std::string_view id) {
  const std::optional<CodePoints> points = decoded(id);
  if (!points) return std::string(id);
  const auto seen = [](CodePoint point) { return is_odd_space(point) ? " " : ""; };
  return composed(host::trimmed(with_invisibles(*points, seen)));
}

std::string host::spelled_out(std::string_view text) {
  if (is_plain_ascii(text)) return std::string(text);
  const std::optional<CodePoints> points = decoded(text);
  if (!points || std::ranges::any_of(*points, is_control)) return printable(text);
  return with_invisibles(*points, [](CodePoint point) {
    return point > 0xFFFF ? fmt::format("\\U{:08x}", point) : fmt::format("\\u{:04x}", point);
  });
}

}  // namespace faceveil
