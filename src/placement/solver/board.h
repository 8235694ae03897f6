#pragma once

#include <memory>
#include <span>
#include <vector>

#include "placement/request.h"
#include "placement/rules/peers.h"
#include "placement/view.h"

namespace slicepack::solver {

// The sites that each kind of member may use, in ascending order.
using Scope = std::vector<std::vector<int>>;

inline constexpr int kNoDomain = -1;

// One gang's placement problem in small integers, with a trial placement that can be undone.
// Kinds, sites and domains are numbered by content and name, never by input order.
class Board {
 public:
  // Interchangeable members.
  struct Kind {
    const Want* want = nullptr;
    std::vector<int> members;
    uint32_t scarce = 0;
    size_t placed = 0;

    [[nodiscard]] const Resources& request() const { return want->need->requests; }
    [[nodiscard]] int count() const { return static_cast<int>(members.size()); }
    [[nodiscard]] std::span<const int> waiting() const {
      return std::span(members).subspan(placed);
    }
  };
  // A candidate host.
  struct Site {
    const Host* host = nullptr;
    Resources free;
  };
  // A topology level, with its domains numbered.
  struct Tier {
    Strategy strategy = Strategy::kPack;
    bool by_node = false;
    std::vector<int> domain;     // By site.
    std::vector<int> occupants;  // By domain: members that are bound or placed there.
    std::vector<int> bound_in;   // The domains that bound members occupy.
  };
  struct Move {
    int kind;
    int site;
  };

  // `among` limits the hosts, and vouches for their slices; without it any host may serve. `among`
  // does not limit members that sit outside a slice.
  Board(const View& view, const GangRequest& gang, size_t option,
        std::optional<std::span<const Host* const>> among, Budget& budget);

  // How many more of this kind the site can take, leaving aside affinity and spread among members.
  [[nodiscard]] int room(int kind, int site) const;
  [[nodiscard]] int64_t room(int kind, std::span<const int> sites) const;
  // Higher where the member wastes less of a scarce resource.
  [[nodiscard]] double merit(int kind, int site) const;
  [[nodiscard]] int kind_count() const { return static_cast<int>(kinds.size()); }
  [[nodiscard]] size_t member_count() const { return member_count_; }

  // Null if no rule can see any member.
  [[nodiscard]] const rules::Peers* peers() const { return peers_.get(); }
  [[nodiscard]] bool ordered() const { return peers_ && peers_->ordered(); }
  // Whether kube-scheduler would accept the kind's next member on the site now.
  [[nodiscard]] bool may_come(int kind, int site) const;
  // Whether kube-scheduler would accept all the moves so far, in some order.
  [[nodiscard]] bool holds_up() const;

  void place(int kind, int site);
  void undo_to(size_t move_count);
  // Reorders the moves so that, of one kind, earlier members can come earlier. A gang that starts
  // as its pods are created gets them in that order.
  void sort_by_wave();
  // The host of each member, by the moves so far.
  [[nodiscard]] std::vector<const Host*> hosts() const;

  std::vector<Kind> kinds;  // Hardest to place first.
  std::vector<Site> sites;
  std::vector<Tier> tiers;  // Strict packs first; otherwise coarse to fine.
  Scope scope;
  std::vector<Move> moves;
  Budget* budget;
  uint64_t rules_edition = 0;  // Changes with anything that the members' rules could read.

 private:
  void add_kinds(const GangRequest& gang);
  void add_tier(const Level& level, const GangRequest& gang);
  void add_implied_tiers(const GangRequest& gang);
  // Calls ask(hosts) with the placed members temporarily taken out of `peers_`.
  auto with_members_lifted(auto ask) const;
  void order_kinds(const GangRequest& gang);

  const Scoring* scoring_;
  size_t member_count_;
  std::unique_ptr<rules::Peers> peers_;
};

}  // namespace slicepack::solver
