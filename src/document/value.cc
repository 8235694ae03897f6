#include "document/value.h"

#include <algorithm>
#include <array>
#include <utility>

#include "model/text.h"

namespace slicepack::document {

const Value* Value::find(std::string_view key) const {
  const auto at = std::ranges::find(entries, key, &Entry::key);
  return at == entries.end() ? nullptr : &at->value;
}

Value* Value::find(std::string_view key) {
  return const_cast<Value*>(std::as_const(*this).find(key));
}

const Value& Value::operator[](std::string_view key) const {
  static const Value kAbsent;
  const Value* value = find(key);
  return value != nullptr ? *value : kAbsent;
}

Value& Value::ensure(std::string_view key) {
  if (Value* value = find(key)) return *value;
  kind = Kind::kMap;
  return entries.emplace_back(std::string(key), line, Value{.line = line}).value;
}

std::optional<bool> Value::as_bool() const {
  constexpr std::array<std::string_view, 8> kWords{"true",  "yes", "on",  "y",
                                                   "false", "no",  "off", "n"};
  for (size_t i = 0; i < kWords.size(); ++i) {
    if (std::ranges::equal(text, kWords[i], [](char a, char b) { return (a | 0x20) == b; })) {
      return i < kWords.size() / 2;
    }
  }
  return std::nullopt;
}

std::optional<int64_t> Value::as_integer() const {
  std::string_view digits = trim(text);
  if (digits.starts_with('+') && !digits.contains('-')) digits.remove_prefix(1);
  if (digits.ends_with(".0")) digits.remove_suffix(2);
  const auto number = parse_integer(digits);
  // Below 8, octal and decimal agree.
  if (number && *number >= 8 && digits.starts_with('0')) return std::nullopt;
  return number;
}

Value string_value(std::string_view text) {
  return {.kind = Value::Kind::kScalar, .quoted = true, .text = std::string(text)};
}

std::string describe(const Value& value) {
  if (value.is_map()) return "a map";
  if (value.is_list()) return "a list";
  return value.is_null() ? "empty" : quote(value.text);
}

}  // namespace slicepack::document
