#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "placement/rules/check.h"

namespace slicepack::rules {

// Whether the pod's affinity or spread depends on where `other` is.
bool depends_on(const Catalog& catalog, const Footprint& pod, const Footprint& other);

// The rules for pods that are placed together, each of which the others' rules may see. Members are
// known by their index, and fall into groups that no rule can tell apart. The limits on a Check's
// lifetime apply here too.
class Peers {
 public:
  // A member may be null.
  Peers(const View& view, std::vector<const Footprint*> members);

  // Whether any rule can see any of these members. If not, no Peers is needed.
  static bool needed(std::span<const Footprint* const> members);

  [[nodiscard]] size_t size() const { return members_.size(); }
  [[nodiscard]] size_t group_count() const { return groups_.size(); }
  [[nodiscard]] int group_of(int member) const { return group_of_[member]; }

  // What keeps the member off every node.
  [[nodiscard]] const std::optional<Objection>& anywhere(int member) const {
    return group(member).barred;
  }
  // What keeps the member's whole group off the host wherever the others go.
  std::optional<Objection> regardless(int member, const Host& host);

  // Adds a member, or takes away one that was added.
  void place(int member, const Host& host);
  void unplace(int member, const Host& host);

  // The answers below depend on the members that are placed.

  // A port or anti-affinity that the member would break against another member, or an attach limit.
  std::optional<Objection> conflict(int member, const Host& host);
  // As Check::conflict_on: every rule but affinity and spread, against members and others alike.
  std::optional<Objection> any_conflict(int member, const Host& host);
  // How many of these members of one group, from the first on, the host could take.
  int room(std::span<const int> members, const Host& host);
  // Whether no two of the member's group can share the host.
  [[nodiscard]] bool stands_alone(int member, const Host& host) const;
  // The affinity or spread that the member would break if it came now.
  std::optional<Objection> out_of_wave(int member, const Host& host);
  // Counts a member that may come before or after the members that are asked about next.
  void count_rival(int member, const Host& host, int change);

  // Whether affinity or spread among the members makes their order matter.
  [[nodiscard]] bool ordered() const { return ordered_; }
  // The topology keys on which some two members repel each other.
  [[nodiscard]] const std::vector<std::string_view>& keys_apart() const { return keys_apart_; }
  // Whether every two members repel each other on the key; with no key, whether every two clash on
  // a port.
  [[nodiscard]] bool all_apart(std::optional<std::string_view> key) const;
  // The topology keys of affinity among the members.
  [[nodiscard]] std::vector<std::string_view> keys_together() const;
  // Whether affinity among the members forces them all into one domain of the key.
  [[nodiscard]] bool all_together(std::string_view key) const;
  // The spread constraints' topology keys that count members.
  [[nodiscard]] std::vector<std::string_view> keys_spread() const;
  // False if spread surely lets fewer than all the members into `rooms`.
  [[nodiscard]] bool may_spread_over(std::span<const Spread::Room> rooms) const;
  [[nodiscard]] bool is_near_attach_limit(const Host& host) const;
  // A port on which two members clash, or null.
  [[nodiscard]] const HostPort* shared_port() const;

 private:
  // How a placed member of one group affects the members of another group, or of its own.
  struct Bearing {
    int group = 0;
    const HostPort* port = nullptr;
    std::vector<std::string_view> keys_apart;
    bool attracts = false;
    bool counted = false;
  };
  struct Group {
    const Footprint* pod = nullptr;  // Null for the inert members.
    std::optional<Objection> barred;
    std::optional<Check> check;
    int size = 0;
    std::vector<Bearing> bearings;
    std::vector<int> attractors;  // Groups.
    bool led_by_peers = false;    // Members can change what its affinity allows.
    bool spread_by_peers = false;
    // Where placed members shut this group out.
    std::unordered_map<HostId, std::vector<const HostPort*>> ports_taken;
    std::map<std::string_view, std::unordered_map<std::string_view, int>> domains_taken;
  };

  [[nodiscard]] Group& group(int member) { return groups_[group_of_[member]]; }
  [[nodiscard]] const Group& group(int member) const { return groups_[group_of_[member]]; }
  int find_group(const Footprint* pod, std::optional<Objection> barred);
  void relate(int from, int to);
  void settle_affinity(Group& group);
  void count(int member, const Host& host, int change);

  const View& view_;
  std::vector<const Footprint*> members_;
  std::vector<int> group_of_;
  std::deque<Group> groups_;
  std::vector<std::string_view> keys_apart_;
  bool ordered_ = false;
  size_t volumes_ = 0;
  std::unordered_map<HostId, std::vector<const Footprint*>> mounting_;  // Placed, with volumes.
};

}  // namespace slicepack::rules
