#include "engine/shared_fleet.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

const std::string kAnyCard = "netdev.google.com";
const std::string kRdmaCard = "mrdma.google.com";

// Each host has one plain card and two for RDMA. Team red is guaranteed a slice.
struct CardedFleet : SharedFleet {
  explicit CardedFleet(int slices)
      : SharedFleet({.direct_binding = true, .teams = {team("red", 1), team("blue", 0)}}, slices) {
    put(DeviceClass{.key = kAnyCard, .selectors = {"device.driver == 'dra.net'"}});
    put(DeviceClass{.key = kRdmaCard, .selectors = {"device.attributes['dra.net'].rdma"}});
    watch(CatalogKind::kResourceClaim);
    for (const auto& [name, node] : nodes) put(cards_of(name));
  }

  static ResourceSlice cards_of(const std::string& node) {
    const Labels rdma{{"dra.net/rdma", "btrue"}};
    return {node, "dra.net",
            node, node,
            1,    {{"eth1", {{"dra.net/rdma", "bfalse"}}}, {"rdma0", rdma}, {"rdma1", rdma}}};
  }

  void add_claiming(Pod pod, ResourceClaim claim) {
    claim.key = pod.ref.ns + "/" + pod.ref.name;
    put(claim);
    pod.resource_claims = {{pod.ref.name, "cards"}};
    pod.rules.edit().unmodelled = {Unmodelled::Cause::kResourceClaims,
                                   "it has spec.resourceClaims"};
    add(pod);
  }

  // kube-scheduler makes no call for a pod whose claim fits no node.
  void ask(const std::string& name,
           const ResourceClaimTemplate& asked = {.requests = {{kAnyCard}}}) {
    for (const int index : {0, 1}) {
      Pod pod = pod_of(name, index, {.ns = "red"});
      pod.unschedulable_message = "0/2 nodes are available: 2 cannot allocate all claims.";
      add_claiming(pod, {asked});
    }
    schedule();
  }
};

TEST(NetworkCards, AGangThatClaimsThemTakesItsGuaranteeBack) {
  CardedFleet fleet(1);
  fleet.submit("borrower", {.ns = "blue"});
  fleet.ask("owner");
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("borrower", EvictionCause::kReclaim)));
  fleet.let_victims_go();
  EXPECT_THAT(fleet.running(), ElementsAre("owner"));
  EXPECT_EQ(fleet.engine->pod("owner-0")->path, "extender");
}

TEST(NetworkCards, NobodyIsEvictedFromAHostWithTooFew) {
  CardedFleet fleet(1);
  fleet.submit("borrower", {.ns = "blue"});
  fleet.ask("owner", {.requests = {{kRdmaCard, 3}}});
  EXPECT_THAT(fleet.victims(), IsEmpty());
  EXPECT_THAT(fleet.gang("owner").reason, HasSubstr(kRdmaCard));
}

TEST(NetworkCards, ATaintedOneBarsAClaimForAllButNotOneForTheRest) {
  for (const bool by_rule : {false, true}) {
    CardedFleet fleet(1);
    ResourceSlice cards = CardedFleet::cards_of("pool0-1");
    cards.devices[0].tainted = !by_rule;
    fleet.put(cards);
    fleet.put(
        DeviceTaintRule{.key = "r", .bars = by_rule, .devices = {"dra.net", "pool0-1", "eth1"}});
    fleet.ask("all");
    fleet.ask("two", {.requests = {{kAnyCard, 2}}});
    EXPECT_THAT(fleet.running(), ElementsAre("two"));
  }
}

TEST(NetworkCards, ACardThatIsAllocatedThroughAnotherClassIsNotFree) {
  CardedFleet fleet(2);
  Pod agent = PodBuilder("agent").on("pool0-0");
  agent.scheduler_name = "default-scheduler";
  fleet.add_claiming(agent, {{.requests = {{kRdmaCard, 1}}},
                             "1",
                             true,
                             "pool0-0",
                             {"agent"},
                             {{"dra.net", "pool0-0", "rdma0"}}});
  fleet.ask("job");
  EXPECT_THAT(fleet.slices("job"), ElementsAre("pool1"));
}

TEST(NetworkCards, AGuaranteeThatCannotBeReclaimedNamesTheField) {
  CardedFleet fleet(1);
  fleet.submit("borrower", {.ns = "blue"});
  fleet.ask("owner", {.requests = {{kAnyCard, 1}}, .unmodelled_field = "spec.devices.constraints"});
  EXPECT_THAT(fleet.victims(), IsEmpty());
  EXPECT_THAT(fleet.gang("owner").reason,
              testing::AllOf(HasSubstr("cannot take its team's guarantee back"),
                             HasSubstr("spec.devices.constraints")));
}

TEST(NetworkCards, ThoseThatCannotBeCountedAreLeftToKubeSchedulerUntilTheyCan) {
  CardedFleet fleet(1);
  fleet.submit("borrower", {.ns = "blue"});
  ResourceSlice shared = CardedFleet::cards_of("pool0-0");
  shared.unmodelled = "has the field spec.devices.allowMultipleAllocations";
  fleet.put(shared);
  fleet.ask("owner");
  EXPECT_THAT(fleet.victims(), IsEmpty());
  EXPECT_THAT(fleet.gang("owner").reason, HasSubstr("allowMultipleAllocations"));
  fleet.put(CardedFleet::cards_of("pool0-0"));
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("borrower", EvictionCause::kReclaim)));
}

TEST(NetworkCards, AClaimThatPinsAWaitingPodIsReleased) {
  CardedFleet fleet(0);
  fleet.add_claiming(SharedFleet::pod_of("job", 0, {}),
                     {{.requests = {{kAnyCard}}}, "2", true, "elsewhere"});
  fleet.advance(2s);
  ASSERT_FALSE(fleet.releases.empty());
  EXPECT_EQ(fleet.releases[0].name, "job-0");
}

}  // namespace
}  // namespace slicepack::test
