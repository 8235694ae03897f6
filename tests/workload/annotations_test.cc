#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "document/parse.h"
#include "model/keys.h"
#include "workload/classify.h"

namespace slicepack::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using ::testing::StartsWith;

const std::string kGang = "slicepack.io/gang";
const std::string kSize = "slicepack.io/gang-size";
const std::string kRank = "slicepack.io/rank";
const std::string kSet = "slicepack.io/gang-set";
const std::string kSetSize = "slicepack.io/gang-set-size";
const std::string kSelector = "slicepack.io/label-selector";
const std::string kFallbacks = "slicepack.io/fallback-selectors";
const std::string kBundles = "slicepack.io/bundle-label-selectors";
const std::string kStrategy = "slicepack.io/topology-strategy";

PodBuilder pod() { return PodBuilder("p"); }

std::vector<std::string> options(const Pod& pod) {
  const auto intent = Classifier().classify(pod);
  if (!intent) return {intent.error().fault};
  std::vector<std::string> texts;
  for (const Selector& option : intent->demand.options) texts.push_back(option.text());
  return texts;
}

// `before`, then `count` copies of `item` with their numbers filled in, then `after`.
std::string repeat(std::string before, std::string_view item, int count, std::string_view after) {
  for (int i = 0; i < count; ++i) before += (i > 0 ? "," : "") + fmt::format(fmt::runtime(item), i);
  return before.append(after);
}

TEST(SelectorCases, GiveTheirAnswers) {
  std::ostringstream text;
  text << std::ifstream("tests/workload/data/selectors.json").rdbuf();
  const document::Value cases = document::parse(text.str()).value()["cases"];
  ASSERT_GT(cases.items.size(), 80U);
  Classifier classifier;
  for (const document::Value& test : cases.items) {
    Labels labels;
    for (const auto& entry : test["labels"].entries) labels.set(entry.key, entry.value.text);
    const auto answer = [&](const std::string& key, const std::string& value) -> std::string {
      const auto intent = classifier.classify(pod().annotate(key, value));
      if (!intent) return intent.error().annotation == key ? "invalid" : "misplaced blame";
      return intent->demand.options.back().matches(labels) ? "true" : "false";
    };
    const std::string selector = to_json(test["selector"]);
    EXPECT_EQ(answer(kSelector, selector), test["expect"].text) << test["id"].text;
    EXPECT_EQ(answer(kFallbacks, "[" + selector + "]"), test["expect"].text) << test["id"].text;
    EXPECT_EQ(answer(kBundles, "[" + selector + "]"), test["expect"].text) << test["id"].text;
  }
}

TEST(Annotations, SelectorsMayBeTypedManyWays) {
  for (const char* text : {
           R"x({"disk": "!hdd", "gen": "1.10", "spot": "no", "zone": "in(a,b)"})x",
           R"x({"disk": "!hdd", "gen": 1.10, "spot": "no", "zone": "in(b, a)"})x",
           "disk: !hdd\ngen: 1.10\nspot: no\nzone: in(a,b)",
           "\uFEFF---\r\ndisk: '!hdd' # slow\r\n<<: {gen: 1.10, spot: no}\r\nzone: IN (a, b)\r\n",
           "{disk: !hdd, gen: 1.10, spot: no, zone: 'in(a,b)'}",
       }) {
    EXPECT_THAT(options(pod().annotate(kSelector, text)),
                ElementsAre("disk not in (hdd), gen=1.10, spot=no, zone in (a,b)"))
        << text;
  }
}

TEST(Annotations, WhatYamlWouldMisreadSaysToQuote) {
  for (const char* text : {"{k: in(a,b)}", "{k: !in(a,b)}", "k: !in(a,b)", "k: ! v", "k: !in(a, b)",
                           "{k: in(a,b), j: in(c,b)}", "k: !in (a)", "k: !!v"}) {
    EXPECT_THAT(outcome(pod().annotate(kSelector, text)),
                AllOf(StartsWith("mistake in " + kSelector), HasSubstr("quote")))
        << text;
  }
}

TEST(Annotations, FallbacksReplaceOnlyTheLabelSelector) {
  EXPECT_THAT(options(pod()
                          .selects("os", "linux")
                          .annotate(kSelector, "disk: nvme")
                          .annotate(kFallbacks, "[{disk: ssd}, {}]")),
              ElementsAre("disk=nvme, os=linux", "disk=ssd, os=linux", "os=linux"));
}

TEST(Annotations, FaultsNameTheKeyAndCause) {
  const std::vector<std::tuple<std::string, std::string, std::string>> cases{
      {kGang, "", "empty"},
      {kGang, "Job:uid-a", "may hold only"},
      {kGang, "a#1", "may hold only"},
      {kSet, "JobSet:x", "may hold only"},
      {kSize, "0", "from 1 to 16384"},
      {kSize, "16385", "from 1 to 16384"},
      {kSize, "four", "\"four\" is not a whole number"},
      {kSize, "4", "name its gang"},
      {kRank, "-1", "from 0"},
      {kSetSize, "1025", "from 1 to 1024"},
      {kSet, "s", "add slicepack.io/gang-size"},
      {"slicepack.io/start", "later", "neither together nor as-created"},
      {"slicepack.io/gangsize", "4", "did you mean slicepack.io/gang-size?"},
      {"slicepack.io/colour", "red", "no such annotation"},
      {kSelector, "", "must be a map"},
      {kSelector, "disk=ssd", "must be a map"},
      {kSelector, "disk:", "is empty"},
      {kSelector, "disk: [a, b]", "write \"in(a,b)\""},
      {kSelector, "a: x\na: y", "line 2: the key \"a\" is repeated"},
      {kSelector, "a: x\n---\nb: y", "second document"},
      {kSelector, repeat("{", "k{}: v", 65, "}"), "the limit is 64"},
      {kSelector, repeat("k: in(", "v{}", 4097, ")"), "the limit is 4096"},
      {kSelector, std::string(5000, '['), "nest more than 8"},
      {kFallbacks, "{a: b}", "must be a list"},
      {kFallbacks, "[{}, {a: 'in()'}]", "selector 2: "},
      {kFallbacks, repeat("[", "{{}}", 17, "]"), "the limit is 16"},
      {kBundles, "[]", "empty"},
      {kBundles, "[{}, {}]", "no rank"},
      {kBundles, repeat(repeat("[&a {k: 'in(", "v{}", 4000, ")'},"), "*a", 20, "]"), "in all"},
      {kStrategy, "PACK", "must be a map"},
      {kStrategy, "rack: strict-pack", "write STRICT_PACK"},
      {kStrategy, "a b: PACK", "label key"},
      {kStrategy, "{kubernetes.io/hostname: PACK, ray.io/node-id: SPREAD}", "same level"},
      {kStrategy, repeat("{", "k{}: PACK", 9, "}"), "the limit is 8"},
      {kStrategy, "rack: PACK", "add slicepack.io/gang-size"},
      {std::string(keys::kSliceTopology), "big", "not a TPU topology"},
  };
  for (const auto& [key, text, fault] : cases) {
    EXPECT_THAT(outcome(pod().wants(kTpu, "4").annotate(key, text)),
                AllOf(StartsWith("mistake in " + key + ": "), HasSubstr(fault)))
        << text.substr(0, 60);
  }
}

TEST(Annotations, OurOwnAreNeitherFaultsNorTrusted) {
  EXPECT_EQ(outcome(pod()
                        .annotate(keys::kAssignedGang, "x")
                        .annotate(keys::kAssignedSlice, "y")
                        .annotate(keys::kWake, "z")),
            "single");
}

TEST(Annotations, OnlyTheGangMayBeALabel) {
  EXPECT_EQ(outcome(pod().label(kGang, "g").annotate(kSize, " 2\n")), "g size=2");
  EXPECT_THAT(outcome(pod().label(kGang, "h").gang("g", 2)), HasSubstr("keep one"));
  EXPECT_THAT(outcome(pod().label(kSize, "2")), HasSubstr("move it to the pod's annotations"));
}

TEST(Annotations, OverrideInference) {
  const auto job = [](int index) { return pod().tpu("4x4").job("j", index); };
  EXPECT_EQ(outcome(job(5).annotate(kGang, "g")), "g size=4 part=1 rank=1");
  EXPECT_EQ(outcome(job(5).annotate(kSize, "2")), "Job:uid-j size=2 part=2 rank=1");
  EXPECT_EQ(outcome(job(5).annotate(kRank, "2")), "Job:uid-j size=4 part=0 rank=2");
  EXPECT_EQ(outcome(job(0).annotate("slicepack.io/start", "as-created")),
            "Job:uid-j size=4 part=0 rank=0 as-created");
  EXPECT_TRUE(gang_of(job(0).annotate(kSize, "2")).size_stated);
  EXPECT_FALSE(gang_of(job(0)).size_stated);
}

TEST(Annotations, SizeOneIsAGangOnlyIfItOwnsASliceOrJoinsASet) {
  EXPECT_EQ(outcome(pod().tpu("4x4").annotate(kSize, "1")), "Pod:p size=1 part=0 rank=0");
  EXPECT_EQ(outcome(pod().tpu("4x4").annotate(keys::kSliceTopology, "2x2")),
            "Pod:p size=1 part=0 rank=0");
  EXPECT_EQ(outcome(pod().tpu("2x2").annotate(kSet, "s").annotate(kSetSize, "2")),
            "Pod:p size=1 part=0 rank=0 set=s*2");
  EXPECT_EQ(outcome(pod().tpu("2x2").annotate(keys::kSliceTopology, "2x2")), "single");
  EXPECT_EQ(outcome(pod().tpu("2x2").annotate(kSize, "1")), "single");
  EXPECT_EQ(outcome(pod().gang("g", 1)), "single");
}

TEST(Annotations, CpuPodsJoinNamedGangs) {
  EXPECT_EQ(outcome(pod().annotate(kGang, "g")), "g size=0 companion");
  EXPECT_EQ(outcome(pod().gang("g", 5)), "g size=5");
  EXPECT_FALSE(gang_of(pod().gang("g", 5)).on_tpu);
  EXPECT_TRUE(gang_of(pod().gang("g", 5).selects(keys::kTpuAccelerator, kV6e)).on_tpu);
  EXPECT_THAT(outcome(pod().wants(kTpu, "4").annotate(kGang, "g")), HasSubstr("size is unknown"));
}

TEST(Annotations, GangSets) {
  const auto job = [](int index) { return pod().tpu("4x4").job("j", index); };
  EXPECT_EQ(outcome(job(0).annotate(kSet, "s").annotate(kSetSize, "2")),
            "Job:uid-j size=4 part=0 rank=0 set=s*2");
  EXPECT_EQ(gang_of(job(7).annotate(kSetSize, "2")).set->key, "Parts:Job:uid-j");
  EXPECT_EQ(gang_of(job(8).annotate(kSetSize, "2")).set->key, "Parts:Job:uid-j/1");
  EXPECT_THAT(outcome(job(0).annotate(kSet, "s")), HasSubstr("add " + kSetSize));
  EXPECT_THAT(outcome(pod().tpu("2x2").annotate(kSetSize, "2")), HasSubstr("the set's name"));
  EXPECT_THAT(outcome(pod().gang("g", 1000).annotate(kSetSize, "1000")), HasSubstr("the limit"));
}

TEST(Annotations, StrategiesKeepTheUsersKeys) {
  const Pod member = pod().gang("g", 2).annotate(
      kStrategy, "{a: STRICT_PACK, b: PACK, ray.io/node-id: STRICT_SPREAD, c: SPREAD}");
  EXPECT_THAT(
      gang_of(member).strategies,
      ElementsAre(Pair("a", Strategy::kStrictPack), Pair("b", Strategy::kPack),
                  Pair("c", Strategy::kSpread), Pair("ray.io/node-id", Strategy::kStrictSpread)));
}

TEST(Bundles, GiveTheSizeAndMustMatchIt) {
  const auto job = [](int index) {
    return pod().job("j", index).annotate(kBundles, "[{disk: ssd}, {}]");
  };
  EXPECT_EQ(outcome(job(1)), "Job:uid-j size=2 part=0 rank=1");
  EXPECT_EQ(gang_of(job(1)).bundles->size(), 2U);
  EXPECT_THAT(options(job(0)), ElementsAre(""));
  EXPECT_THAT(outcome(job(0).tpu("4x4")), HasSubstr("2 selectors for a gang of 4"));
  // A pod that is placed alone still keeps to its own.
  EXPECT_THAT(options(job(0).annotate(kSize, "1")), ElementsAre("disk=ssd"));
}

TEST(Bundles, CanNameTheTopology) {
  const Pod member =
      pod().wants(kTpu, "4").job("j", 1).annotate(kBundles, "[&t {ray.io/tpu-topology: 2x4}, *t]");
  EXPECT_THAT(gang_of(member).topologies, ElementsAre("2x4"));
}

TEST(Bundles, StaySharedWhileOtherTextsComeAndGo) {
  Classifier classifier;
  const Pod member = pod().job("j", 0).annotate(kBundles, "[{}, {}]");
  const Membership first = *classifier.classify(member)->gang;
  for (int i = 0; i < 1000; ++i) {
    ASSERT_TRUE(classifier.classify(pod().annotate(kBundles, fmt::format("[{{k: v{}}}]", i))));
  }
  EXPECT_EQ(classifier.classify(member)->gang->bundles, first.bundles);
}

}  // namespace
}  // namespace slicepack::test
