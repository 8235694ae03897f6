#pragma once

#include <array>
#include <cstdint>
#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace slicepack {

// A value inside a JsonParser's document. The value, and views from it, last until the next parse.
// A missing value reads as null, so lookups can be chained.
class Json {
 public:
  using Member = std::pair<std::string_view, Json>;

  Json() = default;

  [[nodiscard]] bool is_null() const;
  [[nodiscard]] bool is_object() const;
  [[nodiscard]] bool is_array() const;

  [[nodiscard]] Json operator[](std::string_view key) const;
  // As Go reads keys: in any letter case, and the last one wins.
  [[nodiscard]] Json find_any_case(std::string_view key) const;

  // Empty for values of another type.
  [[nodiscard]] std::vector<Json> elements() const;
  [[nodiscard]] std::vector<Member> members() const;
  [[nodiscard]] std::optional<std::string_view> string() const;
  [[nodiscard]] std::optional<int64_t> integer() const;
  [[nodiscard]] std::string_view text() const { return string().value_or(""); }

  // The value as compact JSON.
  [[nodiscard]] std::string dump() const;

 private:
  friend struct JsonAccess;

  // A simdjson element, kept opaque because that header is slow to compile. Zero is missing.
  std::array<uintptr_t, 2> element_{};
};

// Reuses its buffers from one document to the next. Not thread-safe.
class JsonParser {
 public:
  // Above the API server's own limit, so that no object it has accepted is too deep for us.
  static constexpr size_t kAnyDepth = 10240;

  explicit JsonParser(size_t max_depth = kAnyDepth);
  ~JsonParser();

  std::expected<Json, std::string> parse(std::string_view text);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A Kubernetes list, cut into its items without reading them: one bad item spoils no other.
struct ListPage {
  std::string resource_version;
  std::string next;  // The continue token; empty on the last page.
  std::vector<std::string_view> items;
};

// The items point into `body`, which may be given spare capacity.
std::expected<ListPage, std::string> split_list(std::string& body);

// `text` as a JSON string, with its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);
void append_json_string(std::string& out, std::string_view text);

}  // namespace slicepack
