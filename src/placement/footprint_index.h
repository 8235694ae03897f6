#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "placement/footprint.h"

namespace slicepack {

// A superset of the footprints that answer some question. It is valid until any footprint is
// destroyed.
struct Candidates {
  const Tag::Key* whole_key = nullptr;
  std::vector<const Tag*> tags;
  size_t weight = 0;

  template <typename Visit>
  void for_each(Visit visit) const {
    const auto visit_tag = [&](const Tag& tag) {
      for (const Footprint* carrier : tag.carriers) visit(*carrier);
    };
    for (const Tag* tag : tags) visit_tag(*tag);
    if (whole_key == nullptr) return;
    for (const auto& [value, tag] : whole_key->values) visit_tag(*tag);
  }
};

// Makes footprints, and finds them by label, claim and anti-affinity. The cost of an operation
// depends on one pod's labels and rules, however many pods there are.
class FootprintIndex : public std::enable_shared_from_this<FootprintIndex> {
 public:
  FootprintPtr intern(const Pod& pod);
  // For a pod that does not exist yet: `model` under other rules, and with its labels or with
  // labels that no selector matches.
  enum class Labelled { kAsModel, kUnknown };
  FootprintPtr derive(const Footprint& model, PodRules rules, Labelled labelled);

  // Records a load, and returns its position in Footprint::hosts.
  static uint32_t add_load(const Footprint& footprint, HostId host);
  // The last load takes over the position.
  static void remove_load(const Footprint& footprint, uint32_t position);

  // Footprints that the selector may match. `ns` narrows the search to one namespace.
  [[nodiscard]] Candidates selected_by(const PodSelector& selector,
                                       std::optional<std::string_view> ns) const;
  [[nodiscard]] Candidates mounting(std::string_view ns, std::string_view claim) const;
  // Footprints with an anti-affinity term that may select the pod, by that term's topology key.
  [[nodiscard]] std::map<std::string_view, Candidates> repelling(const Footprint& pod) const;
  // Rules with an anti-affinity term that is uncertain, or reads the labels of namespaces.
  [[nodiscard]] const std::set<const Rules*>& doubtful() const { return doubtful_; }

  // Changes when a new rule may tell pods apart that were alike.
  [[nodiscard]] uint64_t edition() const { return edition_; }
  [[nodiscard]] size_t size() const { return footprints_.size(); }

 private:
  friend class Footprint;
  struct Draft;

  FootprintPtr intern(const Draft& draft);
  std::shared_ptr<const Rules> intern(Rules rules, uint64_t hash);
  void forget(const Footprint& footprint);
  void count_readers(const Rules& rules, int change);
  void count_readers(const PodSelector& selector, int change);
  void attach(Footprint& footprint, std::string_view key, std::string_view value);
  Tag::Key& key_named(std::string_view name);
  Tag& tag_named(std::string_view key, std::string_view value);
  void drop_if_unused(Tag& tag);
  void drop_if_unused(Tag::Key& key);
  [[nodiscard]] const Tag::Key* find(std::string_view key) const;
  [[nodiscard]] Candidates carrying(std::string_view key,
                                    std::span<const std::string> values) const;

  std::unordered_map<std::string_view, std::unique_ptr<Tag::Key>> keys_;
  std::unordered_multimap<uint64_t, const Footprint*> footprints_;
  std::unordered_multimap<uint64_t, std::weak_ptr<const Rules>> rules_;
  std::set<const Rules*> doubtful_;
  int selectors_ = 0;       // How many selectors all pods' rules have.
  int open_selectors_ = 0;  // How many of them match a pod without labels.
  uint64_t edition_ = 0;
};

}  // namespace slicepack
