#include <gmock/gmock.h>

#include "model/labels.h"
#include "model/quantity.h"
#include "model/resources.h"
#include "model/text.h"
#include "model/topology.h"

namespace slicepack {
namespace {

using testing::HasSubstr;

TEST(Text, EscapesInJsonOnlyWhatATerminalWouldActOn) {
  const std::string reverse{'\xe2', '\x80', '\xae'};
  const std::string isolate{'\xe2', '\x81', '\xa6'};
  EXPECT_EQ(escape_controls_in_json("\"\x7f\u0085\u009B\u2028" + reverse + isolate + "\""),
            R"("\u007f\u0085\u009b\u2028\u202e\u2066")");
  // The emoji and the letters hold bytes that alone would be C1 controls.
  const std::string harmless = "{\"größe\":\"\U0001F680 \u011B \u4E9B \\n\"}";
  EXPECT_EQ(escape_controls_in_json(harmless), harmless);
}

TEST(Quantity, EverySpelling) {
  const std::vector<std::tuple<const char*, const char*, int64_t>> cases{
      {"cpu", "4", 4000},
      {"cpu", "0.1", 100},
      {"cpu", ".5", 500},
      {"cpu", "5.", 5000},
      {"cpu", "250m", 250},
      {"cpu", "100u", 1},
      {"cpu", "1500000n", 2},
      {"cpu", "+2", 2000},
      {"cpu", "1e-3", 1},
      {"cpu", "-0", 0},
      {"memory", "1k", 1000},
      {"memory", "4G", 4'000'000'000},
      {"memory", "1Ki", 1024},
      {"memory", "1.5Gi", 1'610'612'736},
      {"memory", "0.1Ki", 103},
      {"memory", "12e6", 12'000'000},
      {"memory", "12E+6", 12'000'000},
      {"memory", "400m", 1},
      {"memory", "1E", kMaxAmount},
      {"memory", "1e999999", kMaxAmount},
      {"memory", "8Ei", kMaxAmount},
      {"memory", "0e999", 0},
  };
  for (const auto& [resource, text, amount] : cases) {
    EXPECT_EQ(parse_amount(resource, text), amount) << text;
  }
}

TEST(Quantity, FaultsAreNamed) {
  for (const char* text :
       {"", ".", "Gi", "1K", "1 Gi", "1GB", "1e", "1e1.5", "1e+-3", "0x10", "1ki"}) {
    EXPECT_THAT(parse_amount("memory", text).error_or(""), HasSubstr("is not a quantity")) << text;
  }
  EXPECT_THAT(parse_amount("cpu", "-1").error_or(""), HasSubstr("is negative"));
}

TEST(Resources, OnlyWhatIsRequestedMustFit) {
  const Resources free{{kCpu, 4000}, {kMemory, -5}, {"example.com/x", 3}};
  EXPECT_EQ(free.times_fitting({{kCpu, 1500}}), 2);
  EXPECT_EQ(free.times_fitting({{kCpu, 1}, {"example.com/x", 2}}), 1);
  EXPECT_EQ(free.shortage({{kCpu, 1}, {kGpu, 1}}), kGpu);
  EXPECT_FALSE(free.covers({{kMemory, 1}}));
}

TEST(Resources, SubtractionUndoesAnyAddition) {
  Resources total{{kGpu, 1}};
  const Resources huge{{kGpu, kMaxAmount}, {kCpu, kMaxAmount}};
  for (int i = 0; i < 20'000; ++i) total += huge;
  for (int i = 0; i < 20'000; ++i) total -= huge;
  EXPECT_EQ(total, (Resources{{kGpu, 1}}));
  EXPECT_EQ(describe(Resources{{kCpu, 1500}, {kMemory, 1 << 30}, {kPods, 1}}),
            "1500m cpu, 1Gi memory");
}

TEST(Labels, AnEmptyValueIsPresent) {
  Labels labels{{"b", "1"}, {"a", ""}};
  labels.set("b", "2");
  EXPECT_EQ(labels.find("a"), "");
  EXPECT_EQ(labels.find("c"), std::nullopt);
  EXPECT_EQ(labels, (Labels{{"a", ""}, {"b", "2"}}));
  labels.erase("a");
  EXPECT_EQ(labels, (Labels{{"b", "2"}}));
}

TEST(Topology, IsTwoOrThreeAxes) {
  EXPECT_EQ(topology_chips("2x4"), 8);
  EXPECT_EQ(topology_chips("16x24x24"), 9216);
  for (const char* text : {"", "4", "4x", "x4", "0x4", "2x2x2x2", "4X4", "99999x99999x99999"}) {
    EXPECT_EQ(topology_chips(text), std::nullopt) << text;
  }
}

TEST(Text, QuotedTextIsOneShortLine) {
  EXPECT_EQ(quote("a\n\"b\""), R"("a\n\"b\"")");
  EXPECT_EQ(shorten("aé", 2), "a...");
}

}  // namespace
}  // namespace slicepack
