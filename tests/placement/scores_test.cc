#include "placement/scores.h"

#include <gtest/gtest.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "model/keys.h"
#include "model/quantity.h"

namespace slicepack {
namespace {

using Json = nlohmann::json;

Json cases(const char* group) {
  Json found = Json::parse(std::ifstream("tests/placement/data/scores.json")).at(group);
  EXPECT_FALSE(found.empty());
  return found;
}

Resources amounts(const Json& map) {
  Resources result;
  for (const auto& [name, value] : map.items()) {
    result.set(
        name,
        parse_amount(name, value.is_string() ? value.get<std::string>() : value.dump()).value());
  }
  return result;
}

Scoring with_scarce(const Json& map) {
  Scoring scoring{.scarce = {}};
  for (const auto& [name, value] : map.items()) {
    scoring.scarce.push_back(
        {name, value.value("weight", 1.0), amounts(value.value("reservePerUnit", Json::object()))});
  }
  return scoring;
}

TEST(Scores, Avoidance) {
  for (const Json& c : cases("avoidance")) {
    const Scoring scoring = with_scarce(c["scarceResources"]);
    const uint32_t unused = scarce_on(scoring, {.allocatable = amounts(c["allocatable"])}) &
                            ~scarce_in(scoring, amounts(c["request"]));
    EXPECT_NEAR(avoidance(scoring, unused), c["avoidance"].get<double>(), 1e-6) << c["id"];
  }
}

TEST(Scores, ReservePerUnit) {
  for (const Json& c : cases("reservePerUnit")) {
    const int64_t room =
        room_for(with_scarce(c["scarceResources"]), amounts(c["request"]), amounts(c["idle"]));
    EXPECT_EQ(room > 0, c["passes"].get<bool>()) << c["id"];
  }
}

TEST(Scores, Fit) {
  for (const Json& c : cases("fit")) {
    Scoring scoring{.fit = {}};
    for (const auto& [name, rule] : c["resources"].items()) {
      const bool most = rule["strategy"] == "MostAllocated";
      scoring.fit.push_back({name,
                             most ? FitStrategy::kMostAllocated : FitStrategy::kLeastAllocated,
                             rule["weight"]});
    }
    Resources free = amounts(c["allocatable"]);
    free -= amounts(c["used"]);
    EXPECT_NEAR(fit(scoring, amounts(c["request"]), amounts(c["allocatable"]), free),
                c["fit"].get<double>(), 1e-6)
        << c["id"];
  }
}

TEST(Scores, AnExactNameWinsThenTheLongestPrefix) {
  const Resources request{{kGpu, 1}, {kPods, 1}};
  const Resources node{{kGpu, 4}, {kPods, 110}};
  Scoring scoring{.fit = {{"nvidia.com/*", FitStrategy::kMostAllocated}, {"*"}}};
  EXPECT_DOUBLE_EQ(fit(scoring, request, node, node), 0.25);
  scoring.fit.push_back({std::string(kGpu)});
  EXPECT_DOUBLE_EQ(fit(scoring, request, node, node), 0.75);
}

TEST(Scores, AreAWeightedMeanOutOfTen) {
  EXPECT_EQ(score({}, 0.5, 1), 5);
  EXPECT_EQ(score({.avoidance_weight = 3, .fit_weight = 1}, 1, 0), 8);
}

TEST(Scores, AHostIsScarceBeforeItsChipsAreAllocatable) {
  EXPECT_EQ(scarce_on({}, {.labels = {{keys::kTpuAccelerator, "tpu7x"}}}), 1U);
}

}  // namespace
}  // namespace slicepack
