#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace slicepack {

// A map of strings, sorted by key and packed into one buffer: a cluster has millions of labels.
// Views into it last until the next change.
class Labels {
 public:
  using Entry = std::pair<std::string_view, std::string_view>;

  class Iterator {
   public:
    Iterator(const Labels* labels, size_t index) : labels_(labels), index_(index) {}
    Entry operator*() const { return labels_->entry(labels_->spans_[index_]); }
    Iterator& operator++() {
      ++index_;
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    const Labels* labels_;
    size_t index_;
  };

  Labels() = default;
  Labels(std::initializer_list<Entry> entries);

  // Adds or replaces. Neither argument may point into this map.
  void set(std::string_view key, std::string_view value);
  void erase(std::string_view key);
  void shrink_to_fit();

  [[nodiscard]] std::optional<std::string_view> find(std::string_view key) const;
  // The value, or "" where the key is absent.
  [[nodiscard]] std::string_view get(std::string_view key) const { return find(key).value_or(""); }
  [[nodiscard]] bool contains(std::string_view key) const { return find(key).has_value(); }
  [[nodiscard]] bool empty() const { return spans_.empty(); }
  [[nodiscard]] size_t size() const { return spans_.size(); }
  [[nodiscard]] Iterator begin() const { return {this, 0}; }
  [[nodiscard]] Iterator end() const { return {this, spans_.size()}; }

  bool operator==(const Labels& other) const;

 private:
  struct Span {
    uint32_t start;
    uint32_t key_size;
    uint32_t value_size;
  };

  [[nodiscard]] Entry entry(Span span) const {
    const char* key = text_.data() + span.start;
    return {{key, span.key_size}, {key + span.key_size, span.value_size}};
  }
  [[nodiscard]] std::vector<Span>::const_iterator lower_bound(std::string_view key) const;

  std::string text_;
  std::vector<Span> spans_;
};

// The syntax that Kubernetes requires of most objects' names.
bool is_dns_subdomain(std::string_view text);

// Why the text breaks Kubernetes' syntax for label keys or values; nothing if it is valid.
std::optional<std::string> label_key_fault(std::string_view key);
std::optional<std::string> label_value_fault(std::string_view value);

}  // namespace slicepack
