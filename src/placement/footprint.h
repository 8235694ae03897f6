#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/pod.h"
#include "selector/selector.h"

namespace slicepack {

// Never reused, so a stale id is harmless.
using HostId = uint32_t;

class Footprint;
class FootprintIndex;
using FootprintPtr = std::shared_ptr<const Footprint>;

// A pod's rules, with the other parts of its spec that they refer to. Equal rules are one object.
struct Rules : PodRules {
  // Set only with spread constraints, whose domains depend on them. slicepack's own selectors are
  // left out, as kube-scheduler cannot see them.
  Selector node_selector;
  std::vector<Toleration> tolerations;

  // How many domains each constraint had at some edition of the fleet.
  struct Domains {
    uint64_t edition = 0;
    std::vector<size_t> counts;
  };
  mutable Domains domains;

  [[nodiscard]] bool equals_but_for_claims(const Rules& other) const;
};

// A label (one value of one key), stored once, with the footprints that carry it.
struct Tag {
  struct Key {
    std::string name;
    std::unordered_map<std::string_view, std::unique_ptr<Tag>> values;
    size_t weight = 0;    // The sum of its tags' weights.
    uint32_t tested = 0;  // How many requirements test the key without listing values.
  };

  Key* key = nullptr;
  std::string value;
  std::vector<const Footprint*> carriers;
  uint32_t weight = 0;  // Its carriers and their loads: what it costs to visit them.
  uint32_t named = 0;   // How many requirements list this value.

  // Whether any rule of any pod could tell a pod with this label from one without.
  [[nodiscard]] bool is_read() const { return named > 0 || key->tested > 0; }
};

// All that rules can see of a pod: its namespace, its labels and its own rules. Pods that agree in
// these share one footprint. A footprint belongs to the fleet that made it.
class Footprint : public std::enable_shared_from_this<Footprint> {
 public:
  Footprint() = default;
  Footprint(const Footprint&) = delete;
  Footprint& operator=(const Footprint&) = delete;
  ~Footprint();

  [[nodiscard]] const std::string& ns() const { return tags_.front().tag->value; }
  [[nodiscard]] bool matches(const PodSelector& selector) const;
  [[nodiscard]] const Rules& rules() const;
  [[nodiscard]] bool terminating() const { return terminating_; }
  // A stand-in whose labels are unknown. No selector matches it. It does not compete with other
  // pods for a volume claim, but must still be where the claim's volume is.
  [[nodiscard]] bool anonymous() const { return anonymous_; }
  // The same in every run of the process.
  [[nodiscard]] uint64_t hash() const { return hash_; }
  // The host of each load that has this footprint.
  [[nodiscard]] std::span<const HostId> hosts() const { return hosts_; }

  // The answers below can change with FootprintIndex::edition.

  // Whether the pod has no rule, and no other pod's rule can select it. Most pods are inert.
  [[nodiscard]] bool inert() const;
  // Whether no rule of any pod can tell the two apart by namespace or labels.
  [[nodiscard]] bool looks_like(const Footprint& other) const;

 private:
  friend class FootprintIndex;

  struct Link {
    Tag* tag;
    uint32_t position;  // In the tag's carriers.
  };

  [[nodiscard]] std::span<const Link> labels() const {
    return std::span(tags_).subspan(1, label_count_);
  }

  std::shared_ptr<FootprintIndex> index_;
  std::shared_ptr<const Rules> rules_;  // Null if it has none.
  // The namespace, the labels by key, then tags that only serve look-ups.
  mutable std::vector<Link> tags_;
  mutable std::vector<HostId> hosts_;
  uint64_t hash_ = 0;
  uint32_t label_count_ = 0;
  bool terminating_ = false;
  bool anonymous_ = false;
};

// Whether the rules treat the two pods the same on every node, and no other pod's rule can tell
// them apart. Null counts as inert.
bool alike(const Footprint* a, const Footprint* b);

}  // namespace slicepack
