#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string_view>
#include <unordered_map>

namespace slicepack::rules {

// How many pods each topology domain has. The domains' names must outlive the tally.
class Tally {
 public:
  Tally() = default;
  // Starts with the counts of `base` without copying them. `base` must have no base itself, and
  // must not change while this tally is read.
  explicit Tally(std::shared_ptr<const Tally> base);

  void add(std::string_view domain, int change);

  [[nodiscard]] int in(std::string_view domain) const;
  [[nodiscard]] int total() const { return total_; }
  // How many domains have a pod.
  [[nodiscard]] size_t occupied() const { return occupied_; }
  // The lowest count over that many domains, of which some may have no pod.
  [[nodiscard]] int least(size_t domains) const;

  // Calls visit(domain, count) for each domain that has a pod.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (const auto& [domain, count] : counts_) {
      if (count > 0) visit(domain, count);
    }
    if (!base_) return;
    for (const auto& [domain, count] : base_->counts_) {
      if (!counts_.contains(domain)) visit(domain, count);
    }
  }

 private:
  std::shared_ptr<const Tally> base_;
  std::unordered_map<std::string_view, int> counts_;  // Those that differ from the base's.
  std::map<int, int> domains_with_;  // By count: how many more domains have it than in the base.
  size_t occupied_ = 0;
  int total_ = 0;
};

// The pods that one rule counts.
struct Tallies {
  Tally placed;
  Tally expected;  // With the reserved pods too.

  void add(std::string_view domain, bool is_placed, int change) {
    expected.add(domain, change);
    if (is_placed) placed.add(domain, change);
  }
};

}  // namespace slicepack::rules
