#include "report/tenant_board.h"

#include <gmock/gmock.h>

#include "report/status_json.h"

namespace slicepack {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class TenantReports : public testing::Test {
 protected:
  // The namespaces that get an event after that time.
  std::vector<std::string> written_after(Duration time) {
    std::vector<std::string> namespaces;
    for (const AnnounceWorkload& event : board_.review(facts_, gangs_, now_ += time)) {
      namespaces.push_back(event.pod.ns);
      reports_[event.pod.ns] = event.data.get(kTenantReportKey);
      texts_[event.pod.ns] = event.message + reports_[event.pod.ns];
    }
    return namespaces;
  }

  FleetFacts facts_{
      .teams = {{.name = "ml", .namespaces = {"ml-*"}, .guaranteed = {{"v6e", 16}}},
                {.name = "secret", .namespaces = {"secret"}, .guaranteed = {{"v6e", 8}}}},
      .namespaces = {"kube-system", "ml-a", "ml-secret", "secret", "visitor"},
      .usage = {{"ml", "ml-a", "v6e", 16}, {"ml", "ml-secret", "v6e", 8}},
      .shapes = {{"v6e", "4x4", 3, 1}}};
  std::vector<StatusSummary> gangs_{
      {.status = {.ns = "ml-a", .standing = "guaranteed"}, .first = {.ref = {.uid = "own"}}},
      {.status = {.ns = "ml-secret", .standing = "borrowed"}, .first = {.ref = {.uid = "secret"}}}};
  std::map<std::string, std::string> reports_;
  std::map<std::string, std::string> texts_;

 private:
  TenantBoard board_{"slicepack"};
  Time now_{std::chrono::hours(500'000)};
};

TEST_F(TenantReports, HaveTheTeamsUseAndNoOtherTenantsName) {
  EXPECT_THAT(written_after(0s), testing::UnorderedElementsAre("ml-a", "ml-secret", "secret"));
  EXPECT_THAT(texts_["ml-a"], HasSubstr("Free slices: 1 v6e 4x4; team ml uses 24 chips of v6e"));
  EXPECT_THAT(texts_["ml-a"], Not(HasSubstr("secret")));
  const TenantReport report = parse_tenant_report(reports_["ml-a"]).value();
  EXPECT_THAT(report.standings, ElementsAre(testing::Pair("own", "guaranteed")));
  EXPECT_EQ(report.usage.at(0).used, 16);
  EXPECT_EQ(report.teams.at(0).guaranteed, 16);
  EXPECT_EQ(report.shapes.at(0).free, 1);
}

TEST_F(TenantReports, AreRewrittenOnlyForAChangeOrBeforeTheyExpire) {
  written_after(0s);
  facts_.shapes[0].free = 0;
  EXPECT_THAT(written_after(9s), IsEmpty());
  EXPECT_THAT(written_after(1s), ElementsAre("ml-a", "ml-secret"));
  EXPECT_THAT(written_after(50s), ElementsAre("secret"));
  EXPECT_THAT(written_after(4min), IsEmpty());
  EXPECT_EQ(written_after(1min).size(), 3);
}

TEST_F(TenantReports, GoToAnUnlistedNamespaceForADayAndToNoDeletedOne) {
  facts_.namespaces = {"visitor"};
  facts_.usage.push_back({"default", "visitor", "v6e", 4});
  EXPECT_THAT(written_after(0s), ElementsAre("visitor"));
  facts_.usage.clear();
  EXPECT_THAT(written_after(23h), ElementsAre("visitor"));
  EXPECT_THAT(written_after(1h), IsEmpty());
}

TEST_F(TenantReports, ManyNamespacesAreServedInBatches) {
  for (int i = 0; i < 22; ++i) facts_.namespaces.push_back("ml-" + std::to_string(i));
  for (const size_t count : {10, 10, 5, 0}) EXPECT_EQ(written_after(2s).size(), count);
  EXPECT_EQ(reports_.size(), 25);
}

}  // namespace
}  // namespace slicepack
