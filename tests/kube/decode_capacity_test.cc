#include <fmt/format.h>
#include <gmock/gmock.h>

#include "kube/decoding/decode_catalog.h"

namespace slicepack {
namespace {

template <typename Kind>
Kind decoded(CatalogKind kind, std::string_view members) {
  JsonParser parser;
  const std::string text =
      fmt::format(R"({{"metadata": {{"name": "x", "namespace": "team"}}, {}}})", members);
  return std::get<Kind>(decode_catalog_object(kind, parser.parse(text).value()).value());
}

ResourceClaim claim_for(std::string_view requests) {
  return decoded<ResourceClaim>(
      CatalogKind::kResourceClaim,
      fmt::format(R"("spec": {{"devices": {{"requests": [{}]}}}})", requests));
}

TEST(DecodeCapacity, ARequestReadsTheSameInBothVersions) {
  const std::string all = R"("deviceClassName": "tpu.google.com", "allocationMode": "All")";
  const std::vector<DeviceRequest> wanted{{"tpu.google.com", std::nullopt}};
  EXPECT_EQ(claim_for("{" + all + "}").requests, wanted);
  EXPECT_EQ(claim_for(R"({"exactly": {)" + all + "}}").requests, wanted);
  EXPECT_EQ(claim_for(R"({"exactly": {"deviceClassName": "a"}})").requests.at(0).count, 1);
}

TEST(DecodeCapacity, MonitoringTakesNoDeviceAndAlternativesAreSelective) {
  EXPECT_TRUE(
      claim_for(R"({"exactly": {"deviceClassName": "a", "adminAccess": true}})").requests.empty());
  const ResourceClaim either = claim_for(
      R"({"firstAvailable": [{"deviceClassName": "a", "count": 4}, {"deviceClassName": "b"}]})");
  EXPECT_EQ(either.unmodelled_field, "spec.devices.requests.firstAvailable");
  EXPECT_TRUE(either.is_flexible);
  EXPECT_EQ(either.requests, (std::vector<DeviceRequest>{{"a", 4}}));
}

TEST(DecodeCapacity, AClassHasADriverOnlyIfItsSelectorPlainlyNamesOne) {
  const auto driver_of = [](std::string_view expression) {
    return decoded<DeviceClass>(
               CatalogKind::kDeviceClass,
               fmt::format(R"("spec": {{"selectors": [{{"cel": {{"expression": "{}"}}}}]}})",
                           expression))
        .driver;
  };
  EXPECT_EQ(driver_of("device.driver == 'a.io' && true"), "a.io");
  EXPECT_EQ(driver_of("device.driver != 'a.io'"), "");
  EXPECT_EQ(driver_of("device.driver == 'a.io' || true"), "");
}

TEST(DecodeCapacity, OnlyAFinalReasonIsASlicesFailure) {
  const auto slice_with = [](std::string_view status, std::string_view reason) {
    return decoded<DynamicSlice>(
        CatalogKind::kSlice,
        fmt::format(R"("status": {{"conditions": [{{"type": "Ready", "status": "{}", )"
                    R"("reason": "{}", "message": "why"}}]}})",
                    status, reason));
  };
  EXPECT_TRUE(slice_with("True", "ACTIVE_DEGRADED").ready);
  EXPECT_FALSE(slice_with("False", "ACTIVATING").ready);
  EXPECT_EQ(slice_with("False", "ACTIVATING").failure, "");
  EXPECT_EQ(slice_with("False", "FAILED").failure, "FAILED: why");
  EXPECT_FALSE(slice_with("Unknown", "FAILED").in_doubt);
  EXPECT_FALSE(slice_with("False", "INCOMPLETE").in_doubt);
  EXPECT_TRUE(slice_with("False", "SliceHealthProbeFailed").in_doubt);
  EXPECT_TRUE(slice_with("Unknown", "UNKNOWN").in_doubt);
  EXPECT_TRUE(
      decoded<DynamicSlice>(CatalogKind::kSlice, R"("status": {"conditions": 7})").in_doubt);
}

TEST(DecodeCapacity, ASliceHasAnOwnerOnlyIfAControllerHasMarkedIt) {
  const auto owner_with = [](std::string_view marks) {
    JsonParser parser;
    const std::string text = fmt::format(R"({{"metadata": {{"name": "x", {}}}}})", marks);
    return std::get<DynamicSlice>(
               decode_catalog_object(CatalogKind::kSlice, parser.parse(text).value()).value())
        .owner;
  };
  EXPECT_EQ(owner_with(R"("annotations": {"accelerator.gke.io/owner-workload-name": "w",
                                          "accelerator.gke.io/owner-workload-namespace": "n"})"),
            (SliceOwner{"n", "w"}));
  EXPECT_EQ(owner_with(R"("labels": {"kueue.gke.io/tpu-slice-used-by-workload": "w"})"),
            (SliceOwner{"", "w"}));
  for (const char* place : {"labels", "annotations"})
    EXPECT_EQ(owner_with(fmt::format(R"("{}": {{"cloud.google.com/managed-by": "x"}})", place)),
              SliceOwner());
  EXPECT_EQ(owner_with(R"("labels": {"team": "research"})"), std::nullopt);
}

TEST(DecodeCapacity, ADeviceHasTypedAttributesAndOnlyTheTaintsThatBar) {
  const auto slice = decoded<ResourceSlice>(CatalogKind::kResourceSlice, R"("spec": {
      "driver": "dra.net", "nodeName": "n", "devices": [
        {"name": "a", "attributes": {"rdma": {"bool": true}, "x.io/numa": {"int": 1}},
         "taints": [{"key": "k", "effect": "None"}]},
        {"name": "b", "basic": {"taints": [{"key": "k", "effect": "NoSchedule"}]}}]})");
  EXPECT_EQ(slice.devices,
            (std::vector<Device>{{"a", {{"dra.net/rdma", "btrue"}, {"x.io/numa", "i1"}}},
                                 {"b", {}, true}}));
  EXPECT_EQ(slice.unmodelled, "");
}

}  // namespace
}  // namespace slicepack
