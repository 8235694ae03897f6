// The checker must notice when the engine looks faulty.

#include <gtest/gtest.h>

#include <algorithm>

#include "chaos/simulation.h"

namespace slicepack::chaos {
namespace {

constexpr int kSeeds = 2000;

testing::AssertionResult is_caught(const Tampering& tampering, std::string_view promise,
                                   std::string_view words) {
  for (int seed = 1; seed <= kSeeds; ++seed) {
    const std::string violation = simulate(seed, /*tracing=*/false, tampering).violation;
    if (violation.starts_with(promise) && violation.contains(words)) {
      return testing::AssertionSuccess();
    }
  }
  return testing::AssertionFailure() << "no seed reports " << promise << ": " << words;
}

template <typename Kind>
Tampering altering(std::function<void(const World&, Kind&)> alter) {
  return {.effects = [alter = std::move(alter)](const World& world, std::vector<Effect>& effects) {
    for (Effect& effect : effects) {
      if (auto* kind = std::get_if<Kind>(&effect)) alter(world, *kind);
    }
  }};
}

template <typename Kind>
Tampering dropping(std::function<bool(const Kind&)> unwanted) {
  return {.effects = [unwanted = std::move(unwanted)](const World&, std::vector<Effect>& effects) {
    std::erase_if(effects, [&](const Effect& effect) {
      return std::holds_alternative<Kind>(effect) && unwanted(std::get<Kind>(effect));
    });
  }};
}

TEST(Checker, TheSameSeedGivesTheSameRun) {
  for (int seed = 1; seed <= 20; ++seed) {
    const auto trace = [seed] {
      testing::internal::CaptureStdout();
      simulate(seed, /*tracing=*/true);
      return testing::internal::GetCapturedStdout();
    };
    const std::string first = trace();
    EXPECT_TRUE(first.contains("=== calm"));
    EXPECT_TRUE(first == trace()) << "seed " << seed;
  }
}

TEST(Checker, SeesAMemberBoundInAnotherSlice) {
  const auto stray = [](const World& world, Bind& bind) {
    const Site& planned = world.site(world.site_named(bind.node));
    if (!bind.pod.name.contains("-1.")) return;
    for (const auto& [index, node] : world.truth().nodes) {
      const Site& site = world.site(index);
      if (site.hardware == planned.hardware && site.pool != planned.pool) bind.node = site.name;
    }
  };
  EXPECT_TRUE(is_caught(altering<Bind>(stray), "G1", "of its gang is on"));
}

TEST(Checker, SeesAGangStartWithoutAMember) {
  const auto second = [](const Bind& bind) { return bind.pod.name.contains("-1."); };
  EXPECT_TRUE(is_caught(dropping<Bind>(second), "G2", "starts with only"));
}

TEST(Checker, SeesTwoGangsInOneSlice) {
  const auto split = [](const World&, Bind& bind) { bind.gang = bind.pod.name; };
  EXPECT_TRUE(is_caught(altering<Bind>(split), "G3", "in the slice of"));
}

TEST(Checker, SeesAWaitThoughThereIsRoom) {
  const auto never = [](FilterResult& result) {
    result = {.rejected = {{0, fmt::format("{}not now", kMessagePrefix)}}};
  };
  EXPECT_TRUE(is_caught({.filter = never}, "G4", "though there is room"));
}

TEST(Checker, SeesAYoungerGangPassAnOlderOne) {
  const auto backwards = [](Pod& pod) {
    pod.created = Timeline::kStart - (pod.created - Timeline::kStart);
  };
  EXPECT_TRUE(is_caught({.pod = backwards}, "order", "is ahead of it and fits"));
}

TEST(Checker, SeesALowerPriorityPassAHigherOne) {
  const auto level = [](Pod& pod) { pod.priority = 0; };
  EXPECT_TRUE(is_caught({.pod = level}, "order", "is taken to have priority"));
}

TEST(Checker, SeesAGangStarveWithoutAHold) {
  const auto none = [](const World&, std::vector<KeptRoom>& rooms) {
    std::erase_if(
        rooms, [](const KeptRoom& room) { return room.kind == KeptRoom::Kind::kStarvationHold; });
  };
  EXPECT_TRUE(is_caught({.kept = none}, "order", "no room is held"));
}

TEST(Checker, SeesARestartThatKeepsNoRoom) {
  const auto ownerless = [](Pod& pod) { pod.controller.reset(); };
  EXPECT_TRUE(is_caught({.pod = ownerless}, "restart", "has lost its room"));
}

TEST(Checker, SeesACrashThatChangesTheOutcome) {
  const auto invent = [](state::State& stored) {
    stored.evictions.push_back({.uid = "1", .decided_at = stored.saved_at});
  };
  EXPECT_TRUE(is_caught({.state = invent}, "G5", "after a crash"));
}

TEST(Checker, SeesACrashThatMovesAHold) {
  const auto forget = [](state::State& stored) {
    for (state::Group& group : stored.groups) group.hold.reset();
  };
  EXPECT_TRUE(is_caught({.state = forget}, "G5", "loses its held room"));
}

TEST(Checker, SeesAnEvictionThatRaisesNoTier) {
  const auto level = [](const World&, Displacement& report) { report.after = report.before; };
  EXPECT_TRUE(is_caught(altering<Displacement>(level), "progress", "does not raise the tiers"));
}

// An engine that never learns of a pod's end goes on holding room for waiters that could start.
TEST(Checker, SeesAHoldThatWaitsForNoPod) {
  const auto deaf = [](const Change& change) {
    return !change.of_node && (!change.pod || !change.pod->live());
  };
  EXPECT_TRUE(is_caught({.hides = deaf}, "G4", "waits only for holds"));
}

TEST(Checker, SeesAnEvictionWithoutGrounds) {
  const auto one_more = [](const World& world, std::vector<Effect>& effects) {
    const auto found = std::ranges::find_if(
        effects, [](const Effect& effect) { return std::holds_alternative<Evict>(effect); });
    if (found == effects.end()) return;
    Evict extra = std::get<Evict>(*found);
    extra.id += 1'000'000;
    for (const auto& [id, pod] : world.truth().pods) {
      if (pod->site == kNone || !pod->live() || pod->workload->kind != Kind::kSingle) continue;
      extra.pods = {pod->object.ref};
      effects.emplace_back(std::move(extra));
      return;
    }
  };
  EXPECT_TRUE(is_caught({.effects = one_more}, "G6", "without grounds"));
}

TEST(Checker, SeesAGangEvictedInPart) {
  const auto spare = [](const World&, Evict& evict) { evict.pods.resize(1); };
  EXPECT_TRUE(is_caught(altering<Evict>(spare), "G6", "without the rest of its gang"));
}

TEST(Checker, SeesAWaitWithoutAReason) {
  const auto silent = [](FilterResult& result) { result.rejected.clear(); };
  EXPECT_TRUE(is_caught({.filter = silent}, "G7", "without a reason"));
  EXPECT_TRUE(
      is_caught(dropping<Announce>([](const Announce&) { return true; }), "G7", "no event"));
}

TEST(Checker, SeesSuccessAnsweredWithoutABinding) {
  const auto cheerful = [](const World&, Answer& answer) { answer.error.clear(); };
  EXPECT_TRUE(is_caught(altering<Answer>(cheerful), "bind", "no such binding"));
}

TEST(Checker, SeesAGuaranteedGangTakenForABorrower) {
  const auto misfiled = [](Pod& pod) {
    if (pod.ref.ns == "red") pod.ref.ns = "default";
  };
  EXPECT_TRUE(is_caught({.pod = misfiled}, "G8", ""));
}

TEST(Checker, SeesSlicesMarksAndAllocationsLeftBehind) {
  EXPECT_TRUE(
      is_caught(dropping<DeleteSlice>([](const auto&) { return true; }), "leak", "serves nobody"));
  EXPECT_TRUE(is_caught(dropping<MarkNode>([](const MarkNode& mark) { return !mark.stranded; }),
                        "leak", "still tainted"));
  EXPECT_TRUE(is_caught(dropping<ReleaseClaim>([](const auto&) { return true; }), "leak",
                        "stays allocated"));
}

TEST(Checker, SeesStateThatOutlivesItsPods) {
  const auto deletion = [](const Change& change) { return !change.of_node && !change.pod; };
  EXPECT_TRUE(is_caught({.hides = deletion}, "leak", ""));
}

}  // namespace
}  // namespace slicepack::chaos
