#include "cli/config_file.h"

#include <gmock/gmock.h>

namespace slicepack {
namespace {

using ::testing::StartsWith;
using namespace std::chrono_literals;

Config read(std::string_view text) {
  const auto config = parse_config(text, "c.yaml");
  EXPECT_TRUE(config) << config.error();
  return config.value_or(Config{});
}

TEST(ConfigFile, EveryKeyIsOptional) {
  for (const char* text : {"", "# nothing\n---\n", "{}", "gangs:\nscoring:\nscarceResources:\n"}) {
    const Config config = read(text);
    EXPECT_EQ(config.scheduler_name, "slicepack");
    EXPECT_TRUE(config.nominate);
    EXPECT_EQ(config.scoring.scarce.size(), 2U);
    EXPECT_EQ(config.scoring.fit.size(), 2U);
    EXPECT_EQ(config.assemble_timeout, 60s);
    EXPECT_EQ(config.relocate_after, 2min);
    EXPECT_EQ(config.incomplete_timeout, 30min);
    EXPECT_FALSE(config.sets_relocate_after || config.sets_incomplete_timeout);
    EXPECT_EQ(config.restart_grace, 60s);
  }
}

TEST(ConfigFile, ReadsEveryKeyAndReplacesDefaultMaps) {
  const Config config = read(R"(
apiVersion: slicepack.io/v1alpha1
kind: Config
schedulerName: 2024
nominate: "false"
scarceResources:
  google.com/tpu: &tpu {weight: 2.5, reservePerUnit: {cpu: 0.5, memory: 4G}}
  example.com/fpga: {<<: *tpu, weight: "3"}
  amd.com/gpu:
scoring:
  avoidanceWeight: 4
  fitWeight: .5
  fit:
    resources:
      nvidia.com/*: {strategy: MostAllocated, weight: 7}
gangs: {assembleTimeout: 1.5s, starvationTimeout: 1h30m, preemption: no, relocateAfter: 500ms}
)");
  EXPECT_EQ(config.scheduler_name, "2024");
  EXPECT_FALSE(config.nominate);
  const auto& scarce = config.scoring.scarce;
  ASSERT_EQ(scarce.size(), 3U);
  EXPECT_EQ(scarce[0].weight, 2.5);
  EXPECT_EQ(scarce[1].name, "example.com/fpga");
  EXPECT_EQ(scarce[1].weight, 3);
  EXPECT_EQ(scarce[1].reserve_per_unit, (Resources{{kCpu, 500}, {kMemory, 4'000'000'000}}));
  EXPECT_EQ(scarce[2].weight, 1);
  EXPECT_EQ(config.scoring.avoidance_weight, 4);
  EXPECT_EQ(config.scoring.fit_weight, 0.5);
  ASSERT_EQ(config.scoring.fit.size(), 1U);
  EXPECT_EQ(config.scoring.fit[0].pattern, "nvidia.com/*");
  EXPECT_EQ(config.scoring.fit[0].strategy, FitStrategy::kMostAllocated);
  EXPECT_EQ(config.scoring.fit[0].weight, 7);
  EXPECT_EQ(config.assemble_timeout, 1500ms);
  EXPECT_EQ(config.starvation_timeout, 90min);
  EXPECT_FALSE(config.preemption);
  EXPECT_EQ(config.relocate_after, 500ms);

  EXPECT_TRUE(read("scarceResources: {}").scoring.scarce.empty());
  EXPECT_EQ(read("gangs: {restartGrace: 0s}").restart_grace, 0s);
  EXPECT_EQ(read("gangs: {maxGracePeriod: 90s}").max_grace_period, 90s);
  EXPECT_FALSE(parse_config("gangs: {maxGracePeriod: 0s}", "c.yaml"));
  EXPECT_EQ(read("gangs: {relocateAfter: never}").relocate_after, std::nullopt);
}

TEST(ConfigFile, ReadsTeams) {
  const Config config = read(R"(
gangs: {incompleteTimeout: 10m, minRunTime: 90s}
teams:
  pretrain:
    namespaces: [pretrain, "pretrain-*"]
    guaranteed: {tpu-v6e-slice: 512, nvidia.com/gpu: "64"}
    limit: {tpu-v6e-slice: 1024}
    weight: 2
  evals: {namespaces: [evals]}
)");
  EXPECT_EQ(config.incomplete_timeout, 10min);
  EXPECT_TRUE(config.sets_incomplete_timeout);
  EXPECT_FALSE(config.sets_relocate_after);
  EXPECT_EQ(config.min_run_time, 90s);
  EXPECT_EQ(config.teams[0].guaranteed, (Chips{{"tpu-v6e-slice", 512}, {"nvidia.com/gpu", 64}}));
  EXPECT_EQ(config.teams[0].limit, (Chips{{"tpu-v6e-slice", 1024}}));
  EXPECT_EQ(config.teams[0].weight, 2);
  EXPECT_EQ(config.team_of("pretrain-big"), "pretrain");
  EXPECT_EQ(config.team_of("pretraining"), "default");
  EXPECT_EQ(read("teams: {}").team_of("any"), "");
  EXPECT_EQ(read("teams: {default: {limit: {tpu7x: 4}}}").teams.size(), 1U);
}

TEST(ConfigFile, ReadsCapacity) {
  const Config config = read("capacity: {formSlices: true, strandedAfter: 90s}");
  EXPECT_TRUE(config.form_slices);
  EXPECT_FALSE(config.taint_stranded);
  EXPECT_EQ(config.stranded_after, 90s);
}

TEST(ConfigFile, FaultsNameTheFileLineAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"gangs:\n  assembleTimout: 5s",
       "2: gangs.assembleTimout is an unknown key; did you mean assembleTimeout?"},
      {"preemption: true", "1: preemption is an unknown key; the keys here are apiVersion,"},
      {"nominate: true\nnominate: false", "2: the key \"nominate\" is repeated"},
      {"nominate: maybe", "1: nominate must be true or false, but it is \"maybe\""},
      {"- a", "1: the document must be a map, but it is a list"},
      {"nominate: true\n---\nnominate: false", "3: a second document"},
      {"kind: KubeSchedulerConfiguration", "1: kind must be Config"},
      {"apiVersion: v2", "1: apiVersion must be slicepack.io/v1alpha1"},
      {"schedulerName: ''", "1: schedulerName must be a lower-case DNS name"},
      {"gangs: {assembleTimeout: 60}", "1: gangs.assembleTimeout must be above 0s"},
      {"gangs: {assembleTimeout: 0s}", "1: gangs.assembleTimeout must be above 0s"},
      {"gangs: {assembleTimeout: 1e300h}", "1: gangs.assembleTimeout must be above 0s"},
      {"gangs: {starvationTimeout: -5m}", "1: gangs.starvationTimeout must be from 0s"},
      {"capacity: {formSlice: true}", "1: capacity.formSlice is an unknown key; did you mean"},
      {"capacity: {strandedAfter: -1s}", "1: capacity.strandedAfter must be from 0s"},
      {"gangs: {restartGrace: 25h}", "1: gangs.restartGrace must be from 0s to 24h"},
      {"gangs: {relocateAfter: 5months}", "1: gangs.relocateAfter must be never, or"},
      {"gangs: {incompleteTimeout: 0s}", "1: gangs.incompleteTimeout must be never, or"},
      {"teams:\n  a: {namespaces: [ml-*]}\n  b: {namespaces: [ml-dev]}",
       "3: teams.b.namespaces[0] is \"ml-dev\", which overlaps \"ml-*\" of team a"},
      {"teams: {a: {namespaces: [ml-*]}, b: {namespaces: ['*-dev']}}",
       "1: teams.b.namespaces[0] is"},
      {"teams: {a: {namespaces: [ML]}}", "1: teams.a.namespaces[0] must be a namespace's name"},
      {"teams: {a: {guaranteed: {tpu7x: 4}}}", "1: teams.a has no namespaces"},
      {"teams: {default: {guarantee: {}}}",
       "1: teams.default.guarantee is an unknown key; did you"},
      {"teams: {default: {limit: {cpu: 4}}}",
       "1: teams.default.limit.cpu is neither an accelerator"},
      {"teams: {default: {limit: {tpu7x: -4}}}", "1: teams.default.limit.tpu7x must be"},
      {"teams: {default: {guaranteed: {tpu7x: 8}, limit: {tpu7x: 4}}}",
       "1: teams.default.limit.tpu7x is 4, which is below"},
      {"teams: {default: {weight: 0}}", "1: teams.default.weight must be a number"},
      {"scoring: {fitWeight: -1}", "1: scoring.fitWeight must be a number"},
      {"scoring: {fitWeight: nan}", "1: scoring.fitWeight must be a number"},
      {"scoring:\n  fitWeight: 0,5", "2: scoring.fitWeight must be a number"},
      {"scarceResources: [google.com/tpu]", "1: scarceResources must be a map"},
      {"scarceResources: {tpu: {}}", "1: scarceResources.tpu is no resource name"},
      {"scarceResources: {a.io/b: 1}", "1: scarceResources.a.io/b must be a map"},
      {"scarceResources: {a.io/b: {reservePerUnit: {memory: 4GB}}}",
       "1: scarceResources.a.io/b.reservePerUnit.memory is wrong: \"4GB\" is not a quantity"},
      {"scoring: {fit: {resources: {'*/gpu': {}}}}",
       "1: scoring.fit.resources.*/gpu may have only"},
      {"scoring: {fit: {resources: {cpu: {strategy: Most}}}}",
       "1: scoring.fit.resources.cpu.strategy must be LeastAllocated or MostAllocated"},
  };
  for (const auto& [text, error] : cases) {
    EXPECT_THAT(parse_config(text, "c.yaml").error_or("accepted"), StartsWith("c.yaml:" + error));
  }
}

TEST(ConfigFile, SaysWhyAFileCannotBeRead) {
  EXPECT_EQ(load_config("no/such.yaml").error(), "no/such.yaml: No such file or directory");
  EXPECT_EQ(load_config("/dev/null").error(),
            "/dev/null:1: the file is empty; for the defaults, write {}");
  EXPECT_EQ(load_config("src").error(), "src: Is a directory");
  EXPECT_EQ(load_config("/dev/zero").error(), "/dev/zero: the file is over 1Mi bytes long");
}

}  // namespace
}  // namespace slicepack
