// The rules in plans, victim choice and reasons.

#include <random>

#include "placement/rules/stand_in.h"
#include "placement/rules/waves.h"
#include "placement/rules_world.h"
#include "placement/ties.h"
#include "placement/victims.h"

namespace slicepack::rules_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

Pod worker(std::string_view of = "train") { return pod("worker", of).tpu("4x4"); }

struct Plan : testing::Test, World {
  void fill(const std::string& pool, int by, const Pod& model = worker("old")) {
    for (int i = 0; i < 4; ++i) run(model, pool + "-" + std::to_string(i), by);
  }
  // Owners with lower numbers are cheaper, and those from 100 must stay.
  std::optional<std::vector<OwnerId>> victims(const Request& request) const {
    const auto victim_set =
        find_victim_set(fleet, request, {}, [](OwnerId id) -> std::optional<Cost> {
          for (int number = 1; number < 100; ++number) {
            if (id == owner(number)) return Cost{.chips = number};
          }
          return std::nullopt;
        });
    return victim_set.transform([](const VictimSet& found) { return found.victims; });
  }
  std::optional<std::vector<OwnerId>> victims(const std::vector<Pod>& pods) {
    return victims(Request{.gangs = {gang(pods)}});
  }
};

TEST_F(Plan, PassesOverSlicesWhereAPortIsTaken) {
  add_slices({"a", "b", "c"});
  run(with_port(pod("agent"), {8471}), "a-2");
  run(with_port(pod("agent"), {8471}), "b-0");
  const auto pods = times(4, with_port(worker(), {8471}));
  EXPECT_EQ(zones_of(place(pods)), "cccc");
  fill("c", 1);
  EXPECT_THAT(
      why_not(pods),
      HasSubstr("2 cannot take it (a-2: host port 8471/TCP is taken by pod default/agent)"));
}

TEST_F(Plan, GivesMembersWithAPortANodeEach) {
  add_nodes({"a1", "a2", "b1"});
  EXPECT_THAT(*place(times(3, with_port(pod("p"), {80}))), UnorderedElementsAre("a1", "a2", "b1"));
  EXPECT_THAT(
      why_not(times(4, with_port(pod("p"), {80}))),
      HasSubstr(
          "under host port 80/TCP (one member to a node); of 3 matching nodes, 3 have room for 3"));
}

TEST_F(Plan, MembersThatDifferInUnreadLabelsAndInVolumesAreOneGroup) {
  std::vector<Pod> pods = times(4, exclusive(worker(), "j"));
  for (Pod& p : pods) {
    add_volume(p.ref.name, "a");
    p = mounting(p, p.ref.name);
  }
  const View view(fleet);
  const GangRequest request = gang(pods);
  EXPECT_EQ(rules::Peers(view, footprints_of({&request, 1})).group_count(), 1);
  add_volume(pods[3].ref.name, "b");
  EXPECT_EQ(rules::Peers(view, footprints_of({&request, 1})).group_count(), 2);
}

TEST_F(Plan, CountsEachMembersOwnVolumeAgainstAttachLimits) {
  add_nodes({"a1", "b1"});
  for (const char* node : {"a1", "b1"}) fleet.catalog().put(CsiNode{node, {{"disk", 2}}});
  std::vector<Pod> pods = times(5, pod("p"));
  for (Pod& p : pods) {
    add_volume(p.ref.name);
    p = mounting(p, p.ref.name);
  }
  EXPECT_EQ(zones_of(place(pods)), "no fit");
  pods.pop_back();
  EXPECT_EQ(zones_of(place(pods)), "aabb");
  EXPECT_EQ(zones_of(place(times(5, mounting(pod("p"), "p-0")))), "aaaaa");
}

TEST_F(Plan, NamesAClaimThatBarsEveryNode) {
  add_slices({"a"});
  const auto pods = times(4, mounting(worker(), "data"));
  EXPECT_EQ(why_not(pods), "persistentvolumeclaim data does not exist");
  add_volume("data", "", true);
  EXPECT_THAT(why_not(pods), HasSubstr("data is ReadWriteOncePod"));
  add_volume("data", "b");
  EXPECT_THAT(why_not(pods), testing::StartsWith("infeasible"));
  EXPECT_THAT(why_not(pods), HasSubstr("a-0: outside the node affinity of persistentvolume data"));
}

TEST_F(Plan, KeepsWorkersWithALeaderThatIsPlannedWithThem) {
  add_nodes({"a1", "b1", "b2"}, 2);
  std::vector<Pod> pods = times(3, near(pod("worker"), {app("leader"), kZone}));
  EXPECT_THAT(why_not(pods), HasSubstr("meets the pod's affinity"));
  EXPECT_THAT(why_not(pods), Not(HasSubstr("infeasible")));
  pods.push_back(pod("leader"));
  EXPECT_EQ(zones_of(place(pods)), "bbbb");

  const Request request{.gangs = {gang(pods)}};
  Budget budget;
  const View view(fleet);
  rules::Peers peers(view, footprints_of(request.gangs));
  EXPECT_THAT(rules::assign_waves(peers, plan(view, request, budget)->gangs[0].hosts).of_member,
              ElementsAre(1, 1, 1, 0));
}

TEST_F(Plan, ProvesThatNoDomainTakesALeaderAndItsWorkers) {
  for (int i = 0; i < 300; ++i)
    add_nodes({std::string(1, static_cast<char>('a' + (i % 3))) + std::to_string(i)}, 1);
  std::vector<Pod> pods = times(100, near(pod("worker"), {app("leader"), kZone}));
  pods.push_back(pod("leader"));
  EXPECT_EQ(zones_of(place(pods)), "no fit");
}

TEST_F(Plan, FindsASliceNearWhichTheLeaderOutsideItFits) {
  add_slices({"a", "b"});
  add_nodes({"b-cpu"});
  std::vector<Pod> pods = times(4, near(worker(), {app("leader"), kZone}));
  pods.push_back(pod("leader"));
  EXPECT_EQ(zones_of(place(pods)), "bbbbb");
}

TEST_F(Plan, SpreadsAGangAndGivesItsMembersWaves) {
  add_nodes({"a1", "a2", "b1", "b2", "c1"}, 2);
  const Pod member = spread(pod("p"), {app("p"), kZone});
  EXPECT_EQ(zones_of(place(times(6, member))), "aabbcc");
  EXPECT_EQ(zones_of(place(times(8, member))), "aaabbbcc");
  EXPECT_EQ(zones_of(place(times(9, member))), "no fit");
  EXPECT_THAT(why_not(times(9, member)), HasSubstr("under topology spread on " + kZone));

  const GangRequest request = gang(times(4, member));
  const View view(fleet);
  rules::Peers peers(view, footprints_of({&request, 1}));
  const std::vector hosts{fleet.find("a1"), fleet.find("a1"), fleet.find("b1"), fleet.find("c1")};
  EXPECT_THAT(rules::assign_waves(peers, hosts).of_member, ElementsAre(0, 1, 0, 0));
  EXPECT_FALSE(rules::find_breach(peers, hosts));
  const std::vector skewed{hosts[0], hosts[0], hosts[2], hosts[2]};
  EXPECT_EQ(rules::find_breach(peers, skewed)->objection.rule, Objection::Rule::kSpread);
}

TEST_F(Plan, AStartedGangPlacesWhoeverTheRulesAllow) {
  add_nodes({"a1"});
  add_nodes({"b1"}, 1);
  Request request{.gangs = {gang(times(5, spread(pod("p"), {app("p"), kZone})))}};
  request.gangs[0].partial = true;
  EXPECT_EQ(zones_of(place(request)), "aab");
}

TEST_F(Plan, AnExclusiveSetStillEndsUpCloseTogether) {
  add_slices({"a1", "b1", "b2", "b3", "c1"});
  run(exclusive(pod("stray"), "other"), "b1-0");
  const Request request{.gangs = {gang(times(4, exclusive(worker(), "j0"))),
                                  gang(times(4, exclusive(worker(), "j1")))}};
  const Names hosts = *place(request);
  EXPECT_THAT((Names{hosts[0], hosts[4]}), UnorderedElementsAre("b2-0", "b3-0"));
}

TEST_F(Plan, MatchesTheGangsOfASetToTheirOwnVolumes) {
  add_slices({"a", "b"});
  add_volume("first", "b");
  add_volume("second", "a");
  const Names hosts = *place(Request{.gangs = {gang(times(4, mounting(worker(), "first"))),
                                               gang(times(4, mounting(worker(), "second")))}});
  EXPECT_THAT((Names{hosts[0], hosts[4]}), ElementsAre("b-0", "a-0"));
}

TEST_F(Plan, ASetMeetsInTheZoneOfItsLeadersGang) {
  add_slices({"a", "b"});
  add_nodes({"b-cpu"});
  const Request request{
      .gangs = {gang(times(4, near(worker(), {app("leader"), kZone}))), gang({pod("leader")})}};
  EXPECT_EQ(zones_of(place(request)), "bbbbb");
}

TEST_F(Plan, StandInsDoNotRepelOrFollowTheirModel) {
  add_slices({"a", "b"});
  add_volume("own-leader", "", true);
  const Pod leader = mounting(
      away(exclusive(pod("leader").tpu("4x4"), "j0"), {app("leader"), kPool}), "own-leader");
  Request request{.gangs = {gang(times(4, leader)), gang(times(4, leader))}};
  const FootprintPtr relative =
      rules::stand_in_for(fleet, *footprint(leader), "leader", rules::Likeness::kRelative);
  for (GangRequest& each : request.gangs) {
    for (Want& want : each.members) want.footprint = relative;
  }
  request.gangs[0].members[0].footprint = footprint(leader);
  EXPECT_EQ(zones_of(place(request)), "aaaabbbb");
  run(exclusive(pod("stray"), "other"), "b-0");
  EXPECT_EQ(zones_of(place(request)), "no fit");
}

TEST_F(Plan, EvictsOnlyInTheZoneOfTheVolume) {
  add_slices({"a", "b"});
  fill("a", 1);
  fill("b", 2);
  add_volume("data", "b");
  EXPECT_THAT(*victims(times(4, mounting(worker(), "data"))), ElementsAre(owner(2)));
  EXPECT_FALSE(victims(times(4, mounting(worker(), "missing"))));
}

TEST_F(Plan, EvictsPodsThatOnlyBlockByARule) {
  add_slices({"a"});
  add_nodes({"a-cpu", "b-cpu"});
  add_volume("once", "", true);
  run(with_port(pod("port"), {80}), "a-1", 1);
  run(away(pod("hermit"), {app("train"), kZone}), "a-cpu", 2);
  run(mounting(pod("user"), "once"), "b-cpu", 3);
  run(pod("bystander"), "a-1", 4);
  run(away(pod("far"), {app("train"), kZone}), "b-cpu", 5);
  std::vector<Pod> pods = times(4, with_port(worker(), {80}));
  pods[0] = mounting(pods[0], "once");
  EXPECT_THAT(*victims(pods), UnorderedElementsAre(owner(1), owner(2), owner(3)));
  EXPECT_THAT(*victims({mounting(pod("p"), "once")}), ElementsAre(owner(3)));
  run(with_port(pod("fixed"), {80}), "a-3", 100);
  EXPECT_FALSE(victims(pods));
}

TEST_F(Plan, SparesThePodThatAffinityAsksFor) {
  add_nodes({"a1", "b1"}, 2);
  run(pod("cache"), "a1", 1);
  run(pod("other"), "a1", 2);
  EXPECT_THAT(*victims({near(pod("p"), {app("cache"), kZone})}), ElementsAre(owner(2)));
}

TEST_F(Plan, ClearsOneZoneForASetThatMustShareOne) {
  add_slices({"a1", "a2", "b1", "b2"});
  fill("a1", 1);
  fill("a2", 9);
  fill("b1", 2);
  fill("b2", 3);
  const GangRequest each = gang(times(4, near(worker(), {app("train"), kZone})));
  EXPECT_THAT(*victims(Request{.gangs = {each, each}}), UnorderedElementsAre(owner(2), owner(3)));
}

// Judges a whole arrangement with Check alone, by running the members in the fleet.
class Referee {
 public:
  Referee(World& world, const std::vector<Pod>& pods) : world_(world), pods_(pods) {}

  // Whether every member may be the last, and some order lets each come in turn.
  bool accepts(const Names& hosts) {
    std::vector<LoadRef> loads;
    loads.reserve(pods_.size());
    for (size_t m = 0; m < pods_.size(); ++m) loads.push_back(world_.run(pods_[m], hosts[m]));
    bool last = true;
    for (size_t m = 0; m < pods_.size(); ++m) {
      world_.fleet.remove_load(loads[m]);
      last = last && takes(m, hosts[m]);
      loads[m] = world_.run(pods_[m], hosts[m]);
    }
    for (const LoadRef load : loads) world_.fleet.remove_load(load);
    return last && has_order(hosts, 0);
  }

  bool finds_any(const Names& nodes, Names hosts = {}) {
    if (hosts.size() == pods_.size()) return accepts(hosts);
    hosts.emplace_back();
    return std::ranges::any_of(nodes, [&](const std::string& node) {
      hosts.back() = node;
      return finds_any(nodes, hosts);
    });
  }

 private:
  bool takes(size_t m, const std::string& node) {
    return world_.fleet.find(node)->free.covers(pods_[m].requests) &&
           world_.objection(pods_[m], node).empty();
  }

  bool has_order(const Names& hosts, unsigned placed) {
    if (placed + 1 == 1U << pods_.size()) return true;
    for (size_t m = 0; m < pods_.size(); ++m) {
      if ((placed >> m & 1U) != 0 || !takes(m, hosts[m])) continue;
      const LoadRef load = world_.run(pods_[m], hosts[m]);
      const bool found = has_order(hosts, placed | 1U << m);
      world_.fleet.remove_load(load);
      if (found) return true;
    }
    return false;
  }

  World& world_;
  const std::vector<Pod>& pods_;
};

TEST(PlanOracle, AgreesWithATryOfEveryArrangement) {
  const Names nodes{"a1", "a2", "b1", "c1"};
  int placed = 0;
  constexpr int kCases = 300;
  for (int seed = 0; seed < kCases; ++seed) {
    std::mt19937 random(seed);
    const auto one_in = [&](unsigned n) { return random() % n == 0; };
    const auto any_app = [&] { return std::string(1, static_cast<char>('x' + (random() % 2))); };
    const auto any_key = [&] { return one_in(2) ? kZone : kHost; };
    const auto draw = [&] {
      Pod p = pod("p", any_app());
      if (one_in(5)) p = with_port(p, {80});
      if (one_in(4)) p = near(p, {app(any_app()), any_key()});
      if (one_in(4)) p = away(p, {app(any_app()), any_key()});
      if (one_in(3)) p = spread(p, {app(any_app()), any_key()});
      return p;
    };
    World world;
    for (const std::string& node : nodes) {
      world.add_nodes({node}, static_cast<int>(1 + (random() % 3)));
      if (one_in(4)) world.run(draw(), node);
    }
    const Pod first = draw();
    std::vector<Pod> pods = times(static_cast<int>(1 + (random() % 2)), first);
    pods.push_back(one_in(3) ? pods[0] : draw());

    const Found<Names> found = world.place(pods);
    Referee referee(world, pods);
    if (found) {
      EXPECT_TRUE(referee.accepts(*found)) << "seed " << seed;
      ++placed;
    } else {
      EXPECT_EQ(found.error(), Miss::kNoFit) << "seed " << seed;
      EXPECT_FALSE(referee.finds_any(nodes)) << "seed " << seed;
    }
  }
  EXPECT_GT(placed, kCases / 3);
  EXPECT_LT(placed, kCases * 9 / 10);
}

}  // namespace
}  // namespace slicepack::rules_test
