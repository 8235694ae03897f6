#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "placement/rules/tally.h"
#include "placement/view.h"

namespace slicepack::rules {

// The nodes on which a rule counts pods, and the label that divides them into domains.
struct Topology {
  std::string key;
  std::vector<std::string> required_keys;
  Selector nodes;
  std::optional<std::vector<Toleration>> tolerations;  // Absent if taints do not matter.

  bool operator==(const Topology&) const = default;
};

// What a spread constraint or an affinity term counts. It leaves out the rest of the pod, so that
// pods which differ in labels, claims or other rules still share their counts.
struct Subject {
  std::string ns;  // Of the pod that has the rule.
  PodSelector spread_selector;
  std::vector<PodAffinityTerm> affinity;  // Empty for spread.
  Topology topology;

  bool operator==(const Subject&) const = default;
};

// How to count a subject. Equal subjects must come with equivalent functions.
struct Counting {
  const Candidates& candidates;
  std::function<Subject()> subject;
  std::function<bool(const Footprint&)> wanted;
  std::function<std::optional<std::string_view>(const Host&)> domain_of;
  bool (View::*counts)(const Load&) const = &View::counts;
};

// Keeps a fleet's counts of pods by domain from one check to the next. A count is brought up to
// date when it is read, by counting again the hosts whose loads have changed. So a change to the
// fleet costs nothing here, and a check costs the same however many pods its rules select.
class CountCache {
 public:
  // The pods in the view, without nominated ones. The result must not outlive a change to the
  // fleet.
  Tallies count(const View& view, const Counting& counting);

  // How many domains the topology has. `count` is called if that is not known for these nodes.
  size_t domains_in(const Fleet& fleet, Topology topology, const std::function<size_t()>& count);

  // How many pods and hosts have been looked at in all.
  [[nodiscard]] int64_t visits() const { return visits_; }

 private:
  class Entry;

  std::shared_ptr<Entry> entry_for(const View& view, Subject subject);
  void forget_if_nodes_changed(const Fleet& fleet);

  uint64_t edition_ = 0;  // The fleet's.
  // Both by a digest.
  std::unordered_multimap<uint64_t, std::shared_ptr<Entry>> entries_;
  std::unordered_multimap<uint64_t, std::pair<Topology, size_t>> domains_;
  size_t counted_pods_ = 0;  // Over all entries.
  int64_t visits_ = 0;
};

}  // namespace slicepack::rules
