#include "engine/shared_fleet.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;

// Slices whose chips are given out by the TPU driver.
struct ClaimedFleet : SharedFleet {
  explicit ClaimedFleet(int slices, Config config = {.direct_binding = true})
      : SharedFleet(std::move(config), 0) {
    watch(CatalogKind::kResourceClaim);
    for (int i = 0; i < slices; ++i) add_driven(tpu_pool("pool" + std::to_string(i), "2x4"));
  }

  void add_driven(const std::vector<Node>& hosts, int chips = 4) {
    for (Node host : hosts) {
      host.allocatable.set(kTpu, 0);
      add(host);
      put(ResourceSlice{host.name, std::string(kTpuDriver), host.name, host.name, 1,
                        std::vector<Device>(chips)});
    }
  }

  static Pod claiming(Pod pod) {
    pod.requests.set(kTpu, 0);
    pod.resource_claims = {{pod.ref.name, "tpus"}};
    pod.rules.edit().unmodelled = {Unmodelled::Cause::kResourceClaims, "it has resource claims"};
    return pod;
  }

  static ResourceClaim claim_of(const Pod& pod) {
    return {{pod.ref.ns + "/" + pod.ref.name, {{std::string(kTpuDriver)}}}, "1"};
  }

  void ask(const std::string& name, const Job& job = {}) {
    advance(1s);
    for (int i = 0; i < job.hosts; ++i) {
      add(claiming(pod_of(name, i, job)));
      put(claim_of(pod_of(name, i, job)));
    }
  }

  void allocate(const std::string& uid, const std::string& node, bool reserved,
                const std::string& version) {
    ResourceClaim claim = claim_of(pods.at(uid));
    claim.version = version;
    claim.allocated = !node.empty();
    claim.node = node;
    if (reserved) claim.reserved_for = {uid};
    put(claim);
  }
};

TEST(Devices, ClaimsMakeAGangThatOnlyKubeSchedulerBinds) {
  ClaimedFleet fleet(1, {.direct_binding = true,
                         .teams = {{.name = "default", .limit = {{std::string(kV6e), 8}}}}});
  fleet.ask("job");
  EXPECT_EQ(fleet.bound("job"), 0);
  EXPECT_EQ(fleet.nominated("job"), 2);
  fleet.schedule();
  fleet.restart();
  EXPECT_EQ(fleet.gang("job").chips, 8);
  EXPECT_EQ(fleet.engine->slices().at(0).state, SliceState::kUsed);
  fleet.ask("next");
  EXPECT_EQ(fleet.gang("next").reason_code, "team_limit");
}

TEST(Devices, AOneHostPodPreemptsForItsClaim) {
  ClaimedFleet fleet(0);
  fleet.add_driven(tpu_pool("one", "2x2"));
  fleet.ask("low", {.topology = "2x2", .hosts = 1});
  fleet.schedule();
  fleet.ask("urgent", {.priority = 100, .topology = "2x2", .hosts = 1});
  fleet.schedule();
  EXPECT_EQ(fleet.terminating("low"), 1);
}

TEST(Devices, AHostWhoseLastClaimIsNotYetFreedIsNotGivenUp) {
  ClaimedFleet fleet(2);
  ResourceClaim left{{"default/left", {{std::string(kTpuDriver)}}}, "1", true, "pool0-0", {"gone"}};
  fleet.put(left);
  fleet.ask("job");
  for (int tries = 0; tries < 8; ++tries) {
    Pod pod = fleet.pods.at("job-0");
    ASSERT_EQ(pod.nominated_node, "pool0-0");
    pod.unschedulable_message = "0/4 nodes are available: 1 cannot allocate all claims.";
    pod.nominated_node.clear();
    fleet.add(pod);
    fleet.advance(1s);
  }
}

TEST(Devices, ABoundPodWhoseClaimIsUnknownUsesItsHost) {
  ClaimedFleet fleet(1);
  Pod others = ClaimedFleet::claiming(PodBuilder("others").on("pool0-0"));
  others.scheduler_name = "default-scheduler";
  fleet.add(others);
  fleet.ask("job");
  EXPECT_EQ(fleet.nominated("job"), 0);
}

TEST(Devices, APodWaitsForItsClaim) {
  ClaimedFleet fleet(1);
  fleet.add(ClaimedFleet::claiming(SharedFleet::pod_of("job", 0, {})));
  EXPECT_THAT(fleet.filter("job-0"), IsEmpty());
  EXPECT_EQ(fleet.reason("job-0"), "waits for resourceclaim job-0 to exist");
}

TEST(Devices, EachPodGoesWhereChipsAreGivenOutAsItAsks) {
  ClaimedFleet fleet(1);
  fleet.submit("by-limit", {});
  EXPECT_THAT(fleet.gang("by-limit").reason,
              HasSubstr("its TPUs are given out through resource claims"));
  fleet.add(tpu_pool("a-plugin", "2x4"));
  fleet.finish("by-limit");
  fleet.ask("by-claim");
  fleet.schedule();
  EXPECT_THAT(fleet.slices("by-claim"), ElementsAre("pool0"));
}

TEST(Devices, AClaimForAllChipsFollowsTheHostsThatExist) {
  ClaimedFleet fleet(0);
  fleet.ask("job", {.hosts = 1});
  EXPECT_EQ(fleet.gang("job").size, 2);
  fleet.add_driven({NodeBuilder("big").tpu("pool", "2x4", 8)}, 8);
  EXPECT_THAT(fleet.filter("job-0"), ElementsAre("big"));
}

TEST(Devices, AHostWhoseDriverOffersTooFewChipsBreaksItsSlice) {
  ClaimedFleet fleet(1);
  fleet.put(ResourceSlice{"newer", std::string(kTpuDriver), "pool0-1", "pool0-1", 2,
                          std::vector<Device>(3)});
  EXPECT_EQ(fleet.engine->slices().at(0).hosts.at(1).fault, "short of allocatable chips");
  fleet.erase(CatalogKind::kResourceSlice, "newer");
  EXPECT_EQ(fleet.engine->slices().at(0).state, SliceState::kFree);
}

TEST(Devices, AGangWithClaimsPreemptsThoughKubeSchedulerMakesNoCall) {
  ClaimedFleet fleet(1);
  fleet.ask("low");
  fleet.schedule();
  fleet.ask("urgent", {.priority = 9});
  EXPECT_THAT(fleet.victims(), IsEmpty());
  for (const char* uid : {"urgent-0", "urgent-1"}) {
    Pod pod = fleet.pods.at(uid);
    pod.unschedulable_message = "0/2 nodes are available: 2 cannot allocate all claims.";
    fleet.add(pod);
  }
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("low", EvictionCause::kPreemption)));
}

TEST(Devices, ADroppedReservationReleasesWhatWasAllocatedForIt) {
  ClaimedFleet fleet(1);
  fleet.ask("job");
  ASSERT_THAT(fleet.filter("job-0"), ElementsAre("pool0-0"));
  fleet.allocate("job-0", "pool0-0", /*reserved=*/true, "2");
  fleet.bind("job-0", "pool0-0");
  fleet.advance(30s);
  EXPECT_THAT(fleet.releases, IsEmpty());
  fleet.remove_node("pool0-1");
  fleet.allocate("job-0", "pool0-0", /*reserved=*/false, "3");
  EXPECT_THAT(fleet.releases, ElementsAre(testing::FieldsAre("default", "job-0", "3")));
}

TEST(Devices, APodIsNotBoundOnAClaimThatWasTakenFromIt) {
  ClaimedFleet fleet(1);
  fleet.ask("job");
  fleet.allocate("job-0", "pool0-1", /*reserved=*/true, "2");
  fleet.advance(1s);
  ASSERT_THAT(fleet.releases, SizeIs(1));
  fleet.filter("job-0");
  EXPECT_THAT(fleet.answers[fleet.bind("job-0", "pool0-0")], HasSubstr("was released"));
  fleet.allocate("job-0", "pool0-0", /*reserved=*/true, "4");
  fleet.schedule();
  EXPECT_EQ(fleet.bound("job"), 2);
}

TEST(Devices, AResourceThatADeviceClassAnswersForIsLeftToKubeScheduler) {
  Rig rig({.direct_binding = true});
  for (const char* name : {"a", "b"}) rig.add(NodeBuilder(name));
  rig.add(PodBuilder("pod").wants(kGpu, "2"));
  EXPECT_THAT(rig.reason("pod"), HasSubstr("too small"));
  rig.put(DeviceClass{"gpu", "gpu.example.com", std::string(kGpu)});
  EXPECT_THAT(rig.filter("pod"), ElementsAre("a", "b"));
  // Devices that a node is known to have are counted.
  rig.put(ResourceSlice{"b", "gpu.example.com", "b", "b", 1, std::vector<Device>(2)});
  EXPECT_THAT(rig.filter("pod"), ElementsAre("b"));
  rig.advance(1min);
  EXPECT_EQ(rig.bound("pod"), 0);
  EXPECT_EQ(rig.engine->pod("pod")->unmodelled, "a DeviceClass answers for its nvidia.com/gpu");
}

TEST(Devices, APodThatWeHaveBoundKeepsItsChipsUntilTheWatchShowsItsEnd) {
  ClaimedFleet fleet(1);
  fleet.bindings_lag = true;
  fleet.ask("job");
  fleet.schedule();
  fleet.erase(CatalogKind::kResourceClaim, "default/job-0");
  EXPECT_EQ(fleet.gang("job").chips, 8);
  EXPECT_THAT(fleet.gang("job").members, SizeIs(2));
}

}  // namespace
}  // namespace slicepack::test
