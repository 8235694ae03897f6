#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "document/parse.h"
#include "document/value.h"

namespace slicepack::document {

// A value and the path that leads to it, for readers that know which type to expect. A null value
// counts as absent. Anything of another type throws an Error with the line, the path and the cause;
// the reader catches it at its own boundary. The value must outlive the field.
class Field {
 public:
  explicit Field(const Value& root) : value_(&root), line_(root.line) {}

  explicit operator bool() const { return !value_->is_null(); }
  [[nodiscard]] const Value& value() const { return *value_; }
  [[nodiscard]] const std::string& key() const { return key_; }

  // A map's member, which may be absent, as may the map. A repeated key is an error.
  Field operator[](std::string_view key) const;
  [[nodiscard]] std::vector<Field> members() const;
  [[nodiscard]] std::vector<Field> items() const;
  // Refuses any other key, and suggests the nearest.
  void allow_only(const std::vector<std::string_view>& keys) const;
  // Refuses only what looks like a typo for one of `keys`, in a map that may have many other keys.
  void refuse_slips(const std::vector<std::string_view>& keys) const;
  // This field, which must be present.
  [[nodiscard]] Field required() const;

  [[nodiscard]] std::string text(std::string_view absent = "") const;
  [[nodiscard]] bool boolean(bool absent) const;
  [[nodiscard]] std::optional<int> integer(int least, int most) const;

  // Throws "PATH CAUSE".
  [[noreturn]] void fail(std::string_view cause) const;
  // Throws "PATH must be WANTED, but it is ...".
  [[noreturn]] void expected(std::string_view wanted) const;

 private:
  [[nodiscard]] Field child(const Value& value, std::string_view key, int line) const;

  const Value* value_;
  int line_;
  std::string key_;
  std::string path_;
};

}  // namespace slicepack::document
