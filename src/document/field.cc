#include "document/field.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_set>

#include "document/spelling.h"
#include "model/text.h"

namespace slicepack::document {

Field Field::child(const Value& value, std::string_view key, int line) const {
  Field field(value);
  field.line_ = line;
  field.key_ = key;
  const bool plain = !key.empty() && key.size() <= 80 &&
                     std::ranges::all_of(key, [](char c) { return c > ' ' && c <= '~'; });
  field.path_ = (path_.empty() ? "" : path_ + ".") + (plain ? field.key_ : quote(key));
  return field;
}

Field Field::operator[](std::string_view key) const {
  if (*this && !value_->is_map()) expected("a map");
  const Value::Entry* found = nullptr;
  for (const Value::Entry& entry : value_->entries) {
    if (entry.key != key) continue;
    if (found != nullptr) {
      child(entry.value, key, entry.line)
          .fail(fmt::format("is repeated; it is first on line {}", found->line));
    }
    found = &entry;
  }
  return child((*value_)[key], key, found != nullptr ? found->line : line_);
}

std::vector<Field> Field::members() const {
  if (*this && !value_->is_map()) expected("a map");
  std::vector<Field> members;
  members.reserve(value_->entries.size());
  std::unordered_set<std::string_view> seen;
  for (const Value::Entry& entry : value_->entries) {
    // For a repeated key, the look-up throws.
    members.push_back(seen.insert(entry.key).second ? child(entry.value, entry.key, entry.line)
                                                    : (*this)[entry.key]);
  }
  return members;
}

std::vector<Field> Field::items() const {
  if (*this && !value_->is_list()) expected("a list");
  std::vector<Field> items;
  for (const Value& item : value_->items) {
    items.emplace_back(item);
    items.back().path_ = fmt::format("{}[{}]", path_, items.size() - 1);
  }
  return items;
}

void Field::allow_only(const std::vector<std::string_view>& keys) const {
  for (const Field& member : members()) {
    if (std::ranges::contains(keys, member.key_)) continue;
    const auto near = nearest_word(member.key_, keys);
    member.fail(
        near ? fmt::format("is an unknown key; did you mean {}?", *near)
             : fmt::format("is an unknown key; the keys here are {}", fmt::join(keys, ", ")));
  }
}

void Field::refuse_slips(const std::vector<std::string_view>& keys) const {
  for (const auto& [key, line, value] : value_->entries) {
    if (std::ranges::contains(keys, key)) continue;
    if (const auto near = nearest_word(key, keys, 2)) {
      child(value, key, line).fail(fmt::format("is an unknown key; did you mean {}?", *near));
    }
  }
}

Field Field::required() const {
  if (!*this) fail("is missing");
  return *this;
}

std::string Field::text(std::string_view absent) const {
  if (!*this) return std::string(absent);
  if (!value_->is_scalar()) expected("text");
  return value_->text;
}

bool Field::boolean(bool absent) const {
  if (!*this) return absent;
  const auto truth = value_->as_bool();
  if (!truth) expected("true or false");
  return *truth;
}

std::optional<int> Field::integer(int least, int most) const {
  if (!*this) return std::nullopt;
  const auto number = value_->as_integer();
  if (!number || *number < least || *number > most) {
    expected(fmt::format("a whole number from {} to {}", least, most));
  }
  return static_cast<int>(*number);
}

void Field::fail(std::string_view cause) const {
  throw Error{line_, fmt::format("{} {}", path_.empty() ? "the document" : path_, cause)};
}

void Field::expected(std::string_view wanted) const {
  fail(fmt::format("must be {}, but it is {}", wanted, describe(*value_)));
}

}  // namespace slicepack::document
