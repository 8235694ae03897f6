#include "document/builder.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.h"

namespace slicepack::document {
namespace {

void check_key(const Value& key) {
  if (key.is_null()) throw Error{key.line, "a key is missing here; check the commas and colons"};
  if (!key.is_scalar()) {
    throw Error{key.line, "a key must be text; if this is a {{ template }}, render it first"};
  }
  // These spaces come with text copied from a web page. YAML reads them as letters, which would
  // hide the field.
  for (const std::string_view blank : {"\u00A0", "\u200B", "\u202F", "\u3000", "\uFEFF"}) {
    if (!key.quoted && key.text.contains(blank)) {
      throw Error{key.line, fmt::format("the key {} holds a non-breaking or invisible space; "
                                        "retype it with ordinary spaces",
                                        quote(key.text))};
    }
  }
}

}  // namespace

void Builder::add(Value value, Anchor anchor) {
  if (anchor != 0) {
    charge(value, 0, value.line);
    anchors_[anchor] = value;
  }
  if (stack_.empty()) {
    anchors_.clear();
    has_given_items_ = false;
    if (value.is_null()) return;
    if (options_.take_document) return options_.take_document(value);
    documents_.push_back(std::move(value));
  } else if (stack_.back().value.is_map()) {
    add_to_map(stack_.back(), std::move(value));
  } else if (in_top_level_items() && options_.take_item(value)) {
    has_given_items_ = true;
  } else {
    stack_.back().value.items.push_back(std::move(value));
  }
}

void Builder::open(Value::Kind kind, int line, Anchor anchor) {
  check_depth(static_cast<int>(stack_.size()) + 1, line);
  stack_.push_back({.value = {.kind = kind, .line = line}, .anchor = anchor});
}

void Builder::close() {
  Open done = std::move(stack_.back());
  stack_.pop_back();
  resolve_keys(done);
  add(std::move(done.value), done.anchor);
}

void Builder::alias(Anchor anchor, int line) {
  const auto found = anchors_.find(anchor);
  if (found == anchors_.end()) throw Error{line, "this alias is inside the value that it names"};
  charge(found->second, static_cast<int>(stack_.size()), line);
  add(found->second);
}

bool Builder::rewind() {
  stack_.clear();
  return !has_given_items_;
}

void Builder::add_to_map(Open& map, Value value) {
  if (!map.key) {
    check_key(value);
    map.key = std::move(value);
    return;
  }
  Value key = std::move(*map.key);
  map.key.reset();
  // The parser places an empty value where the next token starts.
  if (value.is_null()) value.line = key.line;
  if (key.quoted || key.text != "<<") {
    map.value.entries.emplace_back(std::move(key.text), key.line, std::move(value));
    return;
  }
  std::vector<Value> sources = std::move(value.items);
  if (!value.is_list()) sources.push_back(std::move(value));
  for (Value& source : sources) {
    if (!source.is_map()) throw Error{key.line, "'<<' needs a map or a list of maps"};
    map.merges.push_back(std::move(source));
  }
}

void Builder::resolve_keys(Open& map) const {
  if (map.merges.empty() && (options_.keep_repeated_keys || map.value.entries.size() < 2)) return;
  std::unordered_map<std::string, int> lines;
  for (const Value::Entry& entry : map.value.entries) {
    const auto [first, added] = lines.emplace(entry.key, entry.line);
    if (added || options_.keep_repeated_keys) continue;
    throw Error{entry.line, fmt::format("the key {} is repeated; it is first on line {}",
                                        quote(entry.key), first->second)};
  }
  // A key that is written out wins over a merged one, and an earlier merge over a later one.
  for (Value& source : map.merges) {
    std::erase_if(source.entries, [&](const auto& entry) { return lines.contains(entry.key); });
    for (Value::Entry& entry : source.entries) {
      lines.emplace(entry.key, entry.line);
      map.value.entries.push_back(std::move(entry));
    }
  }
}

void Builder::charge(const Value& value, int depth, int line) {
  alias_bytes_ += sizeof(Value::Entry) + value.text.size();
  if (alias_bytes_ > options_.max_alias_bytes) {
    throw Error{line, "anchors and aliases expand to too much; write the values out"};
  }
  if (value.is_list() || value.is_map()) check_depth(depth + 1, line);
  for (const Value& item : value.items) charge(item, depth + 1, line);
  for (const Value::Entry& entry : value.entries) {
    alias_bytes_ += entry.key.size();
    charge(entry.value, depth + 1, line);
  }
}

void Builder::check_depth(int depth, int line) const {
  if (depth > options_.max_depth) {
    throw Error{line, fmt::format("maps and lists nest more than {} deep", options_.max_depth)};
  }
}

bool Builder::in_top_level_items() const {
  return options_.take_item && stack_.size() == 2 && stack_[0].key &&
         stack_[0].key->text == "items" && stack_[1].anchor == 0;
}

}  // namespace slicepack::document
