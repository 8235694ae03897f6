#include "model/labels.h"

#include <algorithm>

namespace slicepack {
namespace {

constexpr size_t kMaxName = 63;
constexpr size_t kMaxPrefix = 253;

bool is_lower_alnum(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }
bool is_alnum(char c) { return is_lower_alnum(c) || (c >= 'A' && c <= 'Z'); }

std::optional<std::string> name_fault(std::string_view name) {
  if (name.size() > kMaxName) return "is longer than 63 characters";
  const auto allowed = [](char c) { return is_alnum(c) || c == '-' || c == '_' || c == '.'; };
  if (!std::ranges::all_of(name, allowed)) return "may hold only letters, digits, '-', '_' and '.'";
  if (!is_alnum(name.front()) || !is_alnum(name.back())) {
    return "must start and end with a letter or digit";
  }
  return std::nullopt;
}

}  // namespace

bool is_dns_subdomain(std::string_view text) {
  if (text.size() > kMaxPrefix) return false;
  while (true) {
    const size_t dot = text.find('.');
    const std::string_view part = text.substr(0, dot);
    if (part.empty() || !is_lower_alnum(part.front()) || !is_lower_alnum(part.back()) ||
        !std::ranges::all_of(part, [](char c) { return is_lower_alnum(c) || c == '-'; })) {
      return false;
    }
    if (dot == std::string_view::npos) return true;
    text.remove_prefix(dot + 1);
  }
}

Labels::Labels(std::initializer_list<Entry> entries) {
  for (const auto& [key, value] : entries) set(key, value);
}

std::vector<Labels::Span>::const_iterator Labels::lower_bound(std::string_view key) const {
  return std::ranges::lower_bound(spans_, key, {}, [this](Span span) { return entry(span).first; });
}

void Labels::set(std::string_view key, std::string_view value) {
  auto at = lower_bound(key);
  if (at != spans_.end() && entry(*at).first == key) at = spans_.erase(at);
  spans_.insert(at, Span{static_cast<uint32_t>(text_.size()), static_cast<uint32_t>(key.size()),
                         static_cast<uint32_t>(value.size())});
  text_.append(key).append(value);
}

void Labels::erase(std::string_view key) {
  const auto at = lower_bound(key);
  if (at != spans_.end() && entry(*at).first == key) spans_.erase(at);
}

void Labels::shrink_to_fit() {
  text_.shrink_to_fit();
  spans_.shrink_to_fit();
}

std::optional<std::string_view> Labels::find(std::string_view key) const {
  // Lengths tell most keys apart, while their text tends to share a long prefix.
  for (const Span span : spans_) {
    if (span.key_size == key.size() && entry(span).first == key) return entry(span).second;
  }
  return std::nullopt;
}

bool Labels::operator==(const Labels& other) const {
  return std::ranges::equal(spans_, other.spans_,
                            [&](Span a, Span b) { return entry(a) == other.entry(b); });
}

std::optional<std::string> label_key_fault(std::string_view key) {
  if (const size_t slash = key.find('/'); slash != std::string_view::npos) {
    if (!is_dns_subdomain(key.substr(0, slash))) {
      return "needs a lower-case DNS name of at most 253 characters before the '/'";
    }
    key.remove_prefix(slash + 1);
  }
  return key.empty() ? "has an empty name" : name_fault(key);
}

std::optional<std::string> label_value_fault(std::string_view value) {
  return value.empty() ? std::nullopt : name_fault(value);
}

}  // namespace slicepack
