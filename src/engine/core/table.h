#pragma once

#include <unordered_map>

namespace slicepack::engine {

// A module's own data on pods, gangs or groups. An id without a row reads as the default row. Only
// invariant checks iterate over a table, as its order must not influence any effect.
template <typename Id, typename Row>
class Table {
 public:
  Row& operator[](Id id) { return rows_[id]; }

  [[nodiscard]] const Row& get(Id id) const {
    static const Row none{};
    const auto found = rows_.find(id);
    return found == rows_.end() ? none : found->second;
  }
  [[nodiscard]] Row* find(Id id) {
    const auto found = rows_.find(id);
    return found == rows_.end() ? nullptr : &found->second;
  }
  [[nodiscard]] bool contains(Id id) const { return rows_.contains(id); }
  [[nodiscard]] size_t size() const { return rows_.size(); }
  void erase(Id id) { rows_.erase(id); }

  [[nodiscard]] auto begin() const { return rows_.begin(); }
  [[nodiscard]] auto end() const { return rows_.end(); }

 private:
  std::unordered_map<Id, Row> rows_;
};

}  // namespace slicepack::engine
