// What the fleet caches between checks of the rules must agree with counting afresh.

#include <random>

#include "placement/rules/count_cache.h"
#include "placement/rules_world.h"
#include "placement/shortage/host_runs.h"

namespace slicepack::rules_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Caches : testing::Test, World {
  Caches() { add_nodes(nodes); }

  // Pods of one application that all differ in a label.
  Pod numbered(const std::string& of) {
    const std::string number = std::to_string(++made);
    return PodBuilder(of + number).label("app", of).label("number", number).wants(kCpu, "1m");
  }
  // Pods that are not placed, but make the application large enough for its counts to be cached.
  void add_waiting(const std::string& of, const std::string& ns = "default") {
    for (int i = 0; i < 40; ++i) {
      Pod p = numbered(of);
      p.ref.ns = ns;
      waiting.push_back(footprint(p));
    }
  }
  size_t below(size_t limit) { return random() % limit; }

  // Runs or removes a pod, or changes a node or a namespace.
  void change_something() {
    const std::string& node = nodes[below(nodes.size())];
    const size_t choice = below(40);
    if (choice == 0) {
      fleet.remove_node(node);
    } else if (choice <= 2) {
      Node changed = NodeBuilder(node).label(kHost, node).has(kCpu, "8");
      if (below(4) > 0) changed.labels.set(kZone, below(2) == 0 ? "a" : "b");
      if (below(4) == 0) changed.taints.push_back({.key = "special", .effect = "NoSchedule"});
      fleet.put_node(std::move(changed));
    } else if (choice <= 4) {
      fleet.catalog().put(Namespace{"other", {{"tier", below(2) == 0 ? "gold" : "iron"}}});
    } else if (!loads.empty() && below(16) < loads.size()) {
      std::swap(loads[below(loads.size())], loads.back());
      fleet.remove_load(loads.back());
      loads.pop_back();
    } else {
      constexpr std::array kKinds{LoadKind::kRunning,  LoadKind::kRunning,   LoadKind::kLeaving,
                                  LoadKind::kReserved, LoadKind::kNominated, LoadKind::kPermanent};
      Pod p = numbered(below(4) == 0 ? "db" : "web");
      if (below(4) == 0) p.ref.ns = "other";
      loads.push_back(run(p, node, static_cast<int>(1 + below(3)), kKinds[below(kKinds.size())]));
    }
  }

  // Pods whose rules count nearly, but not quite, the same pods.
  static std::vector<Pod> askers() {
    const Pod web = pod("p", "web");
    const PodSelector gold{{"tier", Operator::kIn, {"gold"}}};
    std::vector<Pod> pods{
        spread(web, {app("web"), kZone}),
        spread(web, {app("db"), kZone}),
        spread(web, {app("web"), kHost}),
        spread(spread(web, {app("web"), kHost}), {app("web"), kZone, /*max_skew=*/9}),
        spread(web, {.selector = app("web"), .topology_key = kZone, .honors_taints = true}),
        near(web, {app("web"), kHost}),
        near(web, {app("db"), kZone}),
        near(web, {app("web"), kHost, {}, gold}),
        near(near(web, {app("web"), kHost}), {app("web"), kZone})};
    pods.emplace_back(Pod(pods[0])).ref.ns = "other";
    pods.emplace_back(Pod(pods[2])).node_selector = {{kZone, "a"}};
    pods.emplace_back(Pod(pods[4])).tolerations = {{.key = "special", .any_value = true}};
    return pods;
  }

  std::string reason_for(const Pod& p, const View& view) {
    Request request{.gangs = {gang({p})}};
    request.gangs[0].levels.clear();
    return describe(diagnose(view, request, Miss::kNoFit), Detail::kFull);
  }
  bool is_ruled_out(const Pod& p) {
    const Want want = gang({p}).members[0];
    return fleet.cache<shortage::HostRunCache>().rules_out(View(fleet), *want.need,
                                                           want.footprint.get(), 0);
  }

  const Names nodes{"a1", "a2", "a3", "b1", "b2", "c1"};
  // A view that hides loads by id uses no cache, even if no load has the id.
  const std::unordered_set<uint64_t> no_load{0};
  const Scope uncached{.hidden = &no_load};
  std::vector<FootprintPtr> waiting;
  std::vector<LoadRef> loads;
  std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test must be repeatable.
  int made = 0;
};

TEST_F(Caches, CountsFollowEveryChangeInEveryView) {
  for (const char* ns : {"default", "other"}) {
    add_waiting("web", ns);
    add_waiting("db", ns);
  }
  const std::vector<Pod> pods = askers();
  const FootprintPtr planned = footprint(numbered("web"));
  for (int step = 0; step < 1500; ++step) {
    change_something();
    const Owners ignored{owner(static_cast<int>(below(5)))};
    const Horizon horizon = std::array{Horizon::kNow, Horizon::kDrained, Horizon::kEmpty}[below(3)];
    const size_t variant = below(6);
    for (const Pod& p : pods) {
      const FootprintPtr keeps_rules = footprint(p);
      const auto allowed_in = [&](Scope scope) {
        View view(fleet, horizon, &ignored, scope);
        if (variant == 0) view.show_only_bound_pods();
        if (variant == 1) view.set_leniency(Leniency::kHopeful);
        if (variant == 2 && fleet.size() > 0) view.add(*fleet.select({})[0], {}, planned.get());
        return allowed(p, view);
      };
      ASSERT_EQ(allowed_in({}), allowed_in(uncached))
          << "step " << step << ", pod " << &p - pods.data();
    }
  }
}

TEST_F(Caches, NoAllowedHostIsSkipped) {
  add_waiting("web");
  const std::vector<Pod> pods = askers();
  for (int step = 0; step < 300; ++step) {
    change_something();
    for (const Pod& p : pods) {
      const FootprintPtr own = footprint(p);
      const View view(fleet);
      rules::Check check(view, *own);
      for (const Host* from : fleet.select({})) {
        const HostId next = check.next_candidate(*from);
        ASSERT_GT(next, from->id);
        for (const Host* host : fleet.select({})) {
          ASSERT_TRUE(host->id <= from->id || host->id >= next || check.on(*host)) << step;
        }
      }
    }
  }
}

TEST_F(Caches, ASearchSkipsTheDomainsThatRulesClose) {
  run(pod("web"), "a2");
  run(pod("db"), "c1");
  const auto next_after_a1 = [this](const Pod& p) {
    const FootprintPtr own = footprint(p);
    const View view(fleet);
    return fleet.find(rules::Check(view, *own).next_candidate(*fleet.find("a1")))->name();
  };
  EXPECT_EQ(next_after_a1(spread(pod("web"), {app("web"), kZone})), "b1");
  EXPECT_EQ(next_after_a1(near(pod("web"), {app("db"), kHost})), "c1");
}

TEST_F(Caches, CountsSurviveMoreChangesThanTheFleetLogs) {
  const Pod p = near(pod("p"), {app("web"), kHost});
  const Pod web = pod("web");
  for (int i = 0; i < 100; ++i) run(web, "a1");
  EXPECT_THAT(allowed(p), ElementsAre("a1"));
  run(web, "b1");
  for (int i = 0; i < 5000; ++i) run(web, "c1");
  EXPECT_THAT(allowed(p), ElementsAre("a1", "b1", "c1"));
}

TEST_F(Caches, ACheckLooksOnlyAtWhatHasChanged) {
  const auto place_another = [this] {
    Pod p = near(spread(numbered("web"), {app("web"), kZone}), {app("web"), kZone});
    p = with_port(p, {made});  // So that no two pods have the same rules.
    const int64_t before = fleet.cache<rules::CountCache>().visits();
    allowed(p);
    run(p, nodes[made % nodes.size()]);
    return fleet.cache<rules::CountCache>().visits() - before;
  };
  for (int i = 0; i < 100; ++i) place_another();
  EXPECT_EQ(place_another(), 2);  // One host for each rule.
}

TEST_F(Caches, ReasonsFollowEveryChange) {
  std::vector<Pod> pods = askers();
  pods.push_back(away(pod("p", "web"), {app("web"), kHost}));
  pods.push_back(pod("p", "plain"));
  for (int step = 0; step < 1000; ++step) {
    if (below(3) == 0) change_something();
    if (below(6) == 0) std::swap(pods[0], pods[below(pods.size())]);
    Pod p = pods[0];
    p.requests.set(kCpu, static_cast<int64_t>(7997 + below(4)));
    waiting.push_back(footprint(p));
    ASSERT_EQ(reason_for(p, View(fleet)),
              reason_for(p, View(fleet, Horizon::kNow, nullptr, uncached)))
        << step;
  }
}

TEST_F(Caches, APodIsRuledOutOnlyWhileNothingChanges) {
  for (const std::string& node : nodes) loads.push_back(run(numbered("web"), node));
  const auto apart = [this](const std::string& from) {
    Pod p = away(numbered("new"), {app(from), kHost});
    waiting.push_back(footprint(p));
    return p;
  };
  for (int i = 0; i < 2; ++i)
    EXPECT_THAT(reason_for(apart("web"), View(fleet)), HasSubstr("anti-affinity"));
  EXPECT_TRUE(is_ruled_out(apart("web")));
  EXPECT_FALSE(is_ruled_out(apart("db")));
  fleet.remove_load(loads.back());
  EXPECT_FALSE(is_ruled_out(apart("web")));
}

}  // namespace
}  // namespace slicepack::rules_test
