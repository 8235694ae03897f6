#include <fmt/format.h>
#include <gtest/gtest.h>

#include "kube/decoding/decode.h"
#include "kube/decoding/timestamp.h"
#include "placement/gke.h"

namespace slicepack {
namespace {

Node node_with(std::string_view metadata, std::string_view system_uuid = "") {
  return decode_node(
             fmt::format(
                 R"({{"metadata": {{{}}}, "status": {{"nodeInfo": {{"systemUUID": "{}"}}}}}})",
                 metadata, system_uuid))
      .value();
}

TEST(DecodeMachine, ThePhysicalHostOutlastsTheNodeAndItsVirtualMachine) {
  const auto on = [](std::string_view name, std::string_view host) {
    return node_with(
               fmt::format(
                   R"("name": "{0}", "uid": "{0}", "labels": {{"cloud.google.com/gce-topology-host": "{1}"}})",
                   name, host),
               name)
        .machine;
  };
  EXPECT_EQ(on("a", "h1"), on("b", "h1"));
  EXPECT_NE(on("a", "h1"), on("a", "h2"));
}

TEST(DecodeMachine, WithoutThatLabelAReusedNameIsAnotherMachine) {
  const std::string first = R"("name": "a", "uid": "1")";
  const std::string second = R"("name": "a", "uid": "2")";
  EXPECT_EQ(node_with(first, "x").machine, node_with(second, "x").machine);
  EXPECT_NE(node_with(first, "x").machine, node_with(first, "y").machine);
  EXPECT_NE(node_with(first).machine, node_with(second).machine);
}

TEST(DecodeMachine, ItGoesDownAtTheEarlierOfItsDates) {
  const auto date_of = [](std::string_view maintenance, std::string_view removal) {
    return down_time(node_with(fmt::format(R"("name": "a",
        "labels": {{"cloud.google.com/scheduled-maintenance-time": "{}"}},
        "annotations": {{"node.gke.io/machine-termination-datetime": "{}"}})",
                                           maintenance, removal)));
  };
  const auto new_year = parse_timestamp("2026-01-01T00:00:00Z");
  EXPECT_EQ(date_of("1767225600", ""), new_year);
  EXPECT_EQ(date_of("1767225600", "2026-02-01T00:00:00Z"), new_year);
  EXPECT_EQ(date_of("1867225600", "2026-01-01T00:00:00Z"), new_year);
  for (const char* odd : {"", "soon", "0", "99999999999999999"})
    EXPECT_EQ(date_of(odd, odd), std::nullopt) << odd;
}

}  // namespace
}  // namespace slicepack
