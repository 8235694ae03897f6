// Each rule, for one pod. e2e/tests/test_rules_differential.py compares them with kube-scheduler.

#include "placement/rules/modelled.h"
#include "placement/rules_world.h"

namespace slicepack::rules_test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct Rule : testing::Test, World {
  Rule() { add_nodes({"a1", "a2", "b1"}); }

  std::string_view cause(const Pod& p) const {
    const auto unmodelled = rules::why_unmodelled(fleet, *footprint(p));
    return unmodelled ? unmodelled->code() : "modelled";
  }
  const Names everywhere{"a1", "a2", "b1"};
};

TEST_F(Rule, HostPortsClashByNumberProtocolAndAddress) {
  run(with_port(pod("any"), {80}), "a1");
  run(with_port(pod("one"), {80, "TCP", "10.0.0.1"}), "a2");
  EXPECT_THAT(allowed(with_port(pod("p"), {80})), ElementsAre("b1"));
  EXPECT_THAT(allowed(with_port(pod("p"), {80, "TCP", "10.0.0.2"})), ElementsAre("a2", "b1"));
  EXPECT_EQ(allowed(with_port(pod("p"), {80, "UDP"})), everywhere);
  EXPECT_EQ(objection(with_port(pod("p"), {80}), "a1"),
            "host port 80/TCP is taken by pod default/any");
}

TEST_F(Rule, AViewHidesThePodsOfIgnoredOwnersAndThoseThatDrain) {
  run(with_port(pod("x"), {80}), "a1", 1);
  run(with_port(pod("y"), {80}), "a2", 2, LoadKind::kLeaving);
  run(with_port(pod("z"), {80}), "b1", 3, LoadKind::kReserved);
  const Pod p = with_port(pod("p"), {80});
  const Owners first{owner(1)};
  EXPECT_THAT(allowed(p), IsEmpty());
  EXPECT_THAT(allowed(p, View(fleet, Horizon::kNow, &first)), ElementsAre("a1"));
  EXPECT_THAT(allowed(p, View(fleet, Horizon::kDrained)), ElementsAre("a2"));
  View bound(fleet);
  bound.show_only_bound_pods();
  EXPECT_THAT(allowed(p, bound), ElementsAre("b1"));
}

TEST_F(Rule, AntiAffinityWorksInBothDirections) {
  run(away(pod("db"), {app("web"), kZone}), "a1");
  EXPECT_THAT(allowed(pod("web")), ElementsAre("b1"));
  EXPECT_EQ(allowed(pod("web").in("other")), everywhere);
  EXPECT_THAT(allowed(away(pod("p"), {app("db"), kHost})), ElementsAre("a2", "b1"));
  EXPECT_EQ(allowed(away(pod("p"), {app("db"), "absent"})), everywhere);
  EXPECT_EQ(objection(pod("web"), "a2"), "the anti-affinity of pod default/db bars its " + kZone);
}

TEST_F(Rule, APodOnAVanishedNodeBarsNothing) {
  run(away(pod("db"), {app("web"), kZone}), "a1");
  fleet.remove_node("a1");
  EXPECT_THAT(allowed(pod("web")), ElementsAre("a2", "b1"));
}

TEST_F(Rule, ATermCoversListedAndSelectedNamespaces) {
  fleet.catalog().put(Namespace{"x", {{"tier", "1"}}});
  fleet.catalog().put(Namespace{"y"});
  run(pod("db").in("x"), "a1");
  run(pod("db").in("y"), "b1");
  const PodSelector tier{{"tier", Operator::kIn, {"1"}}};
  EXPECT_THAT(allowed(near(pod("p"), {app("db"), kZone})), IsEmpty());
  EXPECT_THAT(allowed(near(pod("p"), {app("db"), kZone, {"y"}})), ElementsAre("b1"));
  EXPECT_THAT(allowed(near(pod("p"), {app("db"), kZone, {}, tier})), ElementsAre("a1", "a2"));
  EXPECT_EQ(allowed(near(pod("p"), {app("db"), kZone, {"y"}, tier})), everywhere);
}

TEST_F(Rule, OnlyTheFirstOfItsKindMayGoAnywhere) {
  const Pod p = near(pod("p"), {app("p"), kZone});
  EXPECT_EQ(allowed(p), everywhere);
  run(p, "b1");
  EXPECT_THAT(allowed(p), ElementsAre("b1"));
}

TEST_F(Rule, OnePodMustMeetEveryAffinityTerm) {
  run(pod("x").label("role", "other"), "a1");
  run(pod("y").label("role", "db"), "a1");
  const Pod p = near(near(pod("p"), {app("x"), kZone}), {{{"role", Operator::kIn, {"db"}}}, kZone});
  EXPECT_THAT(allowed(p), IsEmpty());
}

TEST_F(Rule, AReservedPodMeetsNoAffinityButMayStillComeFirst) {
  run(pod("db"), "a1", 1, LoadKind::kReserved);
  EXPECT_THAT(allowed(near(pod("p"), {app("db"), kZone})), IsEmpty());
  EXPECT_THAT(allowed(near(pod("db"), {app("db"), kZone})), ElementsAre("a1", "a2"));
}

TEST_F(Rule, ANominatedPodCountsOnlyOnItsOwnNode) {
  run(with_port(pod("db"), {80}), "a1", 1, LoadKind::kNominated);
  EXPECT_THAT(allowed(away(pod("p"), {app("db"), kZone})), ElementsAre("a2", "b1"));
  EXPECT_THAT(allowed(with_port(pod("p"), {80})), ElementsAre("a2", "b1"));
  EXPECT_THAT(allowed(spread(pod("db"), {app("db"), kZone})), ElementsAre("a2", "b1"));
}

TEST_F(Rule, SpreadComparesWithTheEmptiestEligibleDomain) {
  run(pod("web"), "a1");
  const Pod p = spread(pod("web"), {app("web"), kZone});
  EXPECT_THAT(allowed(p), ElementsAre("b1"));
  EXPECT_EQ(allowed(spread(pod("web"), {app("web"), kZone, 2})), everywhere);
  EXPECT_EQ(allowed(spread(pod("other"), {app("web"), kZone})), everywhere);
  EXPECT_EQ(allowed(spread(pod("web").selects(kZone, "a"), {app("web"), kZone})), everywhere);
  run(pod("web"), "b1");
  EXPECT_EQ(allowed(p), everywhere);
  EXPECT_THAT(allowed(spread(pod("web"), {app("web"), kZone, 1, 3})), IsEmpty());

  const FootprintPtr kept = footprint(p);
  EXPECT_EQ(allowed(p), everywhere);
  fleet.put_node(NodeBuilder("c1").label(kZone, "c").taint("repair"));
  EXPECT_THAT(allowed(p), ElementsAre("c1"));
  EXPECT_THAT(
      allowed(spread(pod("web"),
                     {.selector = app("web"), .topology_key = kZone, .honors_taints = true})),
      testing::Contains("a1"));
}

TEST_F(Rule, SpreadLeavesOutTerminatingPods) {
  Pod old = pod("web");
  old.terminating = true;
  run(old, "a1", 1, LoadKind::kLeaving);
  EXPECT_EQ(allowed(spread(pod("web"), {app("web"), kZone})), everywhere);
}

TEST_F(Rule, AVolumeKeepsThePodToItsNodesAndZones) {
  add_volume("disk", "b");
  EXPECT_THAT(allowed(mounting(pod("p"), "disk")), ElementsAre("b1"));
  EXPECT_EQ(objection(mounting(pod("p"), "disk"), "a1"),
            "outside the node affinity of persistentvolume disk");
  fleet.catalog().put(PersistentVolume{
      .key = "disk", .zones = {{std::string(keys::kZoneLabels[0]), Operator::kIn, {"a", "c"}}}});
  fleet.put_node(NodeBuilder("zoneless"));
  EXPECT_THAT(allowed(mounting(pod("p"), "disk")), ElementsAre("a1", "a2", "zoneless"));
}

TEST_F(Rule, AClaimThatIsNotReadyBarsEveryNode) {
  const Pod p = mounting(pod("p"), "c");
  EXPECT_EQ(objection(p, "a1"), "persistentvolumeclaim c does not exist");
  const std::pair<PersistentVolumeClaim, std::string> cases[] = {
      {{.key = "default/c"}, "persistentvolumeclaim c is not bound to a volume yet"},
      {{.key = "default/c", .lost = true}, "persistentvolumeclaim c has lost its volume"},
      {{.key = "default/c", .terminating = true}, "persistentvolumeclaim c is being deleted"},
      {{.key = "default/c", .volume = "v", .bound = true}, "persistentvolume v does not exist"}};
  for (const auto& [claim, text] : cases) {
    fleet.catalog().put(claim);
    EXPECT_EQ(objection(p, "a1"), text);
    EXPECT_EQ(cause(p), "modelled");
  }
}

TEST_F(Rule, AReadWriteOncePodClaimHasOneUser) {
  add_volume("once", "", true);
  const LoadRef user = run(mounting(pod("first"), "once"), "a1");
  EXPECT_EQ(objection(mounting(pod("p"), "once"), "b1"),
            "persistentvolumeclaim once is ReadWriteOncePod, and pod default/first has it");
  fleet.remove_load(user);
  EXPECT_EQ(allowed(mounting(pod("p"), "once")), everywhere);
}

TEST_F(Rule, AttachLimitsCountEachVolumeOnce) {
  for (const char* name : {"v1", "v2"}) add_volume(name);
  fleet.catalog().put(CsiNode{"a1", {{"disk", 1}}});
  run(mounting(pod("first"), "v1"), "a1");
  EXPECT_EQ(allowed(mounting(pod("p"), "v1")), everywhere);
  EXPECT_EQ(objection(mounting(pod("p"), "v2"), "a1"), "at its limit of attached volumes of disk");
}

TEST_F(Rule, AnAttachmentDrainsOnlyIfItsPodHasLeft) {
  for (const char* name : {"v1", "v2"}) add_volume(name);
  for (const std::string node : {"a1", "a2"}) {
    fleet.catalog().put(CsiNode{node, {{"disk", 1}}});
    fleet.catalog().put(VolumeAttachment{node, node, "disk", "v1"});
  }
  const Pod p = mounting(pod("p"), "v2");
  const LoadRef leaving = run(mounting(pod("old"), "v1"), "a1", 1, LoadKind::kLeaving);
  EXPECT_THAT(allowed(p, View(fleet, Horizon::kDrained)), ElementsAre("a1", "b1"));
  fleet.remove_load(leaving);
  EXPECT_THAT(allowed(p, View(fleet, Horizon::kDrained)), ElementsAre("a1", "b1"));
  EXPECT_THAT(allowed(p), ElementsAre("b1"));
  for (const std::string& key : fleet.catalog().keys_other_than(CatalogKind::kAttachment, {"a2"}))
    fleet.catalog().remove(CatalogKind::kAttachment, key);
  EXPECT_THAT(allowed(p), ElementsAre("a1", "b1"));
}

TEST_F(Rule, ARealTpuPodIsModelled) {
  add_volume("data", "a");
  EXPECT_EQ(cause(mounting(with_port(exclusive(pod("p"), "j"), {8471}), "data")), "modelled");
}

TEST_F(Rule, WhatOnlyKubeSchedulerKnowsIsNotModelledAndBarsNothing) {
  fleet.catalog().put(StorageClass{.key = "late", .waits_for_first_consumer = true});
  fleet.catalog().put(PersistentVolumeClaim{.key = "default/c", .storage_class = "late"});
  EXPECT_EQ(cause(mounting(pod("p"), "c")), "unbound_claim");
  EXPECT_EQ(allowed(mounting(pod("p"), "c")), everywhere);

  const Pod negative =
      near(pod("p"), {app("db"), kZone, {}, {{{"tier", Operator::kDoesNotExist}}}});
  EXPECT_EQ(cause(negative), "namespace_selector");
  EXPECT_EQ(allowed(negative), everywhere);

  run(away(pod("new"), {.selector = app("web"), .topology_key = kZone, .uncertain = true}), "a1");
  EXPECT_EQ(cause(pod("web")), "unknown_field");
  EXPECT_EQ(allowed(pod("web")), everywhere);
  EXPECT_EQ(cause(pod("other")), "modelled");
}

TEST_F(Rule, PodsThatDependOnAnUnwatchedKindAreNotModelled) {
  for (const CatalogResource& resource : kCatalogResources) {
    for (const std::string& key : fleet.catalog().keys_other_than(resource.id, {}))
      fleet.catalog().remove(resource.id, key);
    fleet.catalog().set_watched(resource.id, false);
  }
  const PodSelector tier{{"tier", Operator::kExists}};
  run(away(pod("db"), {app("web"), kZone, {}, tier}), "a1");
  for (const Pod& p :
       {mounting(pod("p"), "c"), near(pod("p"), {app("db"), kZone, {}, tier}), Pod(pod("web"))}) {
    EXPECT_EQ(cause(p), "not_watched");
    EXPECT_EQ(allowed(p), everywhere);
  }
  EXPECT_EQ(cause(with_port(exclusive(pod("p"), "j"), {80})), "modelled");
}

TEST_F(Rule, ACauseThatDependsOnTheHostIsNeverHidden) {
  Pod p = pod("p");
  p.rules.edit().unmodelled = Unmodelled{Unmodelled::Cause::kSchedulingGroup, "", false};
  EXPECT_FALSE(rules::why_unmodelled(fleet, *footprint(p))->depends_on_host);
  fleet.catalog().set_watched(CatalogKind::kVolume, false);
  EXPECT_TRUE(rules::why_unmodelled(fleet, *footprint(mounting(p, "c")))->depends_on_host);
}

TEST_F(Rule, PodsAreAlikeUntilARuleReadsWhatTellsThemApart) {
  const FootprintPtr a = footprint(with_port(pod("a"), {80}));
  const FootprintPtr b = footprint(with_port(pod("b"), {80}));
  const FootprintPtr plain = footprint(pod("b"));
  const uint64_t edition = fleet.footprints().edition();
  const FootprintPtr unrelated = footprint(away(pod("c"), {app("c"), kHost}));
  EXPECT_TRUE(alike(a.get(), b.get()) && plain->inert());
  EXPECT_EQ(fleet.footprints().edition(), edition);

  FootprintPtr reader = footprint(away(pod("d"), {app("b"), kHost}));
  EXPECT_FALSE(alike(a.get(), b.get()) || plain->inert());
  EXPECT_NE(fleet.footprints().edition(), edition);
  reader = nullptr;
  EXPECT_TRUE(alike(a.get(), b.get()) && plain->inert());
}

TEST_F(Rule, LikePodsShareAFootprintThatEndsWithTheLast) {
  std::vector<LoadRef> loads;
  for (const std::string& node : everywhere) loads.push_back(run(pod("web-" + node, "web"), node));
  EXPECT_EQ(fleet.footprints().size(), 1);
  const Pod p = near(pod("p"), {app("web"), kHost});
  fleet.remove_load(loads[0]);
  EXPECT_THAT(allowed(p), ElementsAre("a2", "b1"));
  fleet.remove_load(loads[2]);
  EXPECT_THAT(allowed(p), ElementsAre("a2"));
  fleet.remove_load(loads[1]);
  EXPECT_EQ(fleet.footprints().size(), 0);
}

TEST_F(Rule, AnInTreeDiskCountsTowardItsDriversLimit) {
  add_volume("v1");
  fleet.catalog().put(CsiNode{"a1", {{"disk", 1}}});
  Pod old = pod("old");
  old.rules.edit().inline_disks.push_back({"disk", "pd", /*is_in_tree=*/true});
  run(old, "a1");
  EXPECT_EQ(objection(mounting(pod("p"), "v1"), "a1"), "at its limit of attached volumes of disk");
}

TEST_F(Rule, ADriverCanKeepPodsOffNodesThatLackIt) {
  add_volume("v1");
  fleet.catalog().put(CsiNode{.key = "a1", .drivers = {"disk"}});
  fleet.catalog().put(CsiNode{.key = "a2", .drivers = {"other"}});
  fleet.catalog().put(CsiDriver{.key = "disk"});
  const Pod p = mounting(pod("p"), "v1");
  EXPECT_EQ(allowed(p), allowed(pod("plain")));
  fleet.catalog().put(CsiDriver{.key = "disk", .must_be_on_node = true});
  EXPECT_EQ(allowed(p), Names{"a1"});
  EXPECT_EQ(objection(p, "a2"), "the CSI driver disk is not installed there");
  EXPECT_FALSE(rules::why_unmodelled(fleet, *footprint(p)));
}

TEST_F(Rule, APodNeedsItsFeaturesOnceAnyNodeDeclaresOne) {
  Pod p = pod("p");
  p.rules.edit().node_features = {"Restart"};
  EXPECT_EQ(allowed(p), allowed(pod("plain")));
  EXPECT_FALSE(rules::why_unmodelled(fleet, *footprint(p))->depends_on_host);
  for (const char* feature : {"Restart", "Other"}) {
    Node node = NodeBuilder(feature);
    node.declared_features = {feature};
    fleet.put_node(node);
  }
  EXPECT_EQ(allowed(p), Names{"Restart"});
  EXPECT_FALSE(rules::why_unmodelled(fleet, *footprint(p)));
}

TEST_F(Rule, AnUnknownFieldInAnObjectThatARuleReadsLeavesThePodToKubeScheduler) {
  const std::string novel = "has the unknown field novel";
  add_volume("v1");
  const FootprintPtr p = footprint(mounting(pod("p"), "v1"));
  for (const CatalogObject& object : std::vector<CatalogObject>{
           CsiDriver{.key = "disk", .unmodelled = novel}, CsiNode{.key = "a1", .unmodelled = novel},
           VolumeAttachment{.key = "x", .node = "a1", .unmodelled = novel},
           PersistentVolumeClaim{
               .key = "default/v1", .volume = "v1", .bound = true, .unmodelled = novel}}) {
    EXPECT_FALSE(rules::why_unmodelled(fleet, *p));
    fleet.catalog().put(object);
    EXPECT_THAT(rules::why_unmodelled(fleet, *p).value().text, testing::HasSubstr(novel));
    EXPECT_FALSE(rules::why_unmodelled(fleet, *footprint(pod("plain"))));
    fleet.catalog().remove(static_cast<CatalogKind>(object.index()), key_of(object));
  }
  Node node = NodeBuilder("new");
  node.unknown_field = "novel";
  fleet.put_node(node);
  EXPECT_FALSE(rules::why_unmodelled(fleet, *footprint(pod("plain"))).value().depends_on_host);
  fleet.remove_node("new");
  EXPECT_FALSE(rules::why_unmodelled(fleet, *footprint(pod("plain"))));
}

TEST_F(Rule, AVolumeThatCanBeMadeAnywhereRulesNoNodeOut) {
  fleet.catalog().put(PersistentVolumeClaim{.key = "default/late", .storage_class = "late"});
  const FootprintPtr p = footprint(mounting(pod("p"), "late"));
  for (const bool anywhere : {true, false}) {
    fleet.catalog().put(StorageClass{
        .key = "late", .waits_for_first_consumer = true, .provisions_anywhere = anywhere});
    EXPECT_EQ(rules::why_unmodelled(fleet, *p).value().depends_on_host, !anywhere);
  }
}

}  // namespace
}  // namespace slicepack::rules_test
