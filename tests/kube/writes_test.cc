#include "kube/writing/writes.h"

#include <gmock/gmock.h>

#include "kube/writing/privacy.h"
#include "placement/reason.h"

namespace slicepack {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

TEST(Privacy, HidesWhatIsInAnotherNamespace) {
  EXPECT_EQ(hide_other_namespaces("room is kept for rivals/x.1, and ml/own (pod 7/a)", "ml"),
            "room is kept for <another namespace's>, and ml/own (pod <another namespace's>)");
  const why::PodInTheWay blocker{why::PodInTheWay::kUndeletable, "rivals/secret", "h0",
                                 R"(pods "secret" is forbidden (by policy))"};
  EXPECT_EQ(hide_other_namespaces(describe(blocker) + "; 2nd in line", "ml"),
            "the API server refuses to evict pod <another namespace's> on h0; 2nd in line");
}

TEST(Privacy, HidesANameInAnyPunctuation) {
  for (const char* text : {"rivals/secret", R"(gang "rivals/secret")", "rivals/secret's room",
                           "[rivals/secret]", "pod=rivals/secret", "for:rivals/secret: no",
                           "rivals/secret#2.", "ml/own,rivals/secret", "ml-2/secret"}) {
    EXPECT_THAT(hide_other_namespaces(text, "ml"), Not(HasSubstr("secret")));
  }
  EXPECT_EQ(hide_other_namespaces("pod 12/34 on h0", "ml"), "pod <another namespace's> on h0");
}

TEST(Privacy, KeepsOtherWordsThatHaveASlash) {
  for (const char* text :
       {"4 google.com/tpu, port 8471/TCP (it says: 0/5 nodes; count/pods=2) /",
        R"(refuses to bind pod a (it says: cannot create resource "pods/binding"))",
        R"(invalid annotation slicepack.io/gang: "team/job" is no name)",
        "failed calling https://hook.policy.svc:443/validate"}) {
    EXPECT_EQ(hide_other_namespaces(text, "ml"), text);
  }
}

TEST(Writes, NameAPreemptorOnlyInItsOwnNamespace) {
  const std::string message = "Preempted by gang rivals/secret (priority 9)";
  for (const std::string ns : {"ml", "rivals"}) {
    const PodRef pod{ns, "victim", "u"};
    for (const std::string& body :
         {disruption_mark(pod, {.message = message}, Time()).request.body,
          event_request({.pod = pod, .message = message}, Time(), 1).body}) {
      EXPECT_EQ(body.contains("secret"), ns == "rivals") << body;
      EXPECT_THAT(body, HasSubstr("(priority 9)"));
    }
  }
}

TEST(Writes, ShortenOnlyTheListedGracePeriodsAndNeverForceADeletion) {
  const Evict evict{.shortened = {{"slow", 1500ms}, {"none", 0s}}};
  const auto body = [&](const char* uid) { return deletion({"ml", "p", uid}, evict).request.body; };
  EXPECT_THAT(body("slow"), HasSubstr(R"("gracePeriodSeconds":2,)"));
  EXPECT_THAT(body("none"), HasSubstr(R"("gracePeriodSeconds":1,)"));
  EXPECT_THAT(body("other"), Not(HasSubstr("gracePeriodSeconds")));
}

}  // namespace
}  // namespace slicepack
