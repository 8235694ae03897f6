#include <gmock/gmock.h>

#include <random>

#include "placement/diagnosis.h"
#include "placement/planner.h"
#include "support/builders.h"

namespace slicepack {
namespace {

using enum Strategy;
using test::NodeBuilder;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;
using Names = std::vector<std::string>;

const std::string kNode(kNodeNameKey);

struct Member {
  int cpu = 0;
  std::string disk;  // Empty for any.
  int memory = 0;
};

struct Case {
  std::vector<Node> nodes;
  std::vector<Member> members;
  std::vector<Level> levels;
};

NodeBuilder node(std::string_view name, int cpu) {
  return NodeBuilder(name).has(kCpu, std::to_string(cpu));
}

Request request_for(const Case& c) {
  NeedPool pool;
  GangRequest gang{.levels = c.levels};
  for (const Member& m : c.members) {
    Selector selector;
    if (!m.disk.empty()) selector = selector.with({{"disk", Operator::kIn, {m.disk}}});
    const Resources requests{{kCpu, m.cpu * 1000}, {kMemory, m.memory}, {kPods, 1}};
    gang.members.push_back({pool.intern({requests, {}, {selector}}, nullptr)});
  }
  return {.gangs = {gang}};
}

Found<Names> place(const Case& c) {
  Fleet fleet({});
  for (const Node& each : c.nodes) fleet.put_node(each);
  Budget budget;
  const auto placement = plan(View(fleet), request_for(c), budget);
  if (!placement) return std::unexpected(placement.error());
  Names names;
  for (const Host* host : placement->gangs[0].hosts) names.push_back(host->name());
  return names;
}

TEST(Solver, PacksFourThreeThreeOnSixAndFour) {
  EXPECT_EQ(place({{node("six", 6), node("four", 4)}, {{4}, {3}, {3}}, {{kNode, kPack}}}),
            (Names{"four", "six", "six"}));
}

TEST(Solver, LeavesTheSsdToTheMemberThatNeedsIt) {
  EXPECT_EQ(place({{node("a", 8).label("disk", "ssd"), node("b", 4)},
                   {{2}, {1, "ssd"}},
                   {{kNode, kStrictSpread}}}),
            (Names{"b", "a"}));
}

TEST(Solver, TakesTheTightestDomainThenTheFirstByName) {
  const std::vector<Node> nodes{node("a", 8).label("rack", "big"),
                                node("b", 4).label("rack", "y"),
                                node("c", 4).label("rack", "x"),
                                node("d", 2).label("rack", "tiny"),
                                node("e", 3),
                                node("f", 3).label("rack", "")};
  EXPECT_EQ(place({nodes, {{1}, {2}}, {{"rack", kStrictPack}}}), (Names{"c", "c"}));
}

TEST(Solver, PackUsesTheLargestAndThenTheTightest) {
  const auto names = place({{node("a", 1), node("b", 2), node("c", 3), node("d", 4)},
                            std::vector<Member>(6, {1}),
                            {{kNode, kPack}}});
  EXPECT_THAT(*names, ElementsAre("d", "d", "d", "d", "b", "b"));
}

TEST(Solver, SpreadOnZonesOutranksTheDefaultPackOnNodes) {
  const auto names = place({{node("a1", 8).label("zone", "a"), node("a2", 8).label("zone", "a"),
                             node("b1", 8).label("zone", "b")},
                            std::vector<Member>(4, {1}),
                            {{kNode, kPack}, {"zone", kSpread}}});
  EXPECT_THAT(*names, UnorderedElementsAre("a1", "a1", "b1", "b1"));
}

TEST(Solver, ThreeLevelsAtOnce) {
  Case c{.members = std::vector<Member>(3, {1}),
         .levels = {{"rack", kStrictPack}, {"sub", kPack}, {kNode, kStrictSpread}}};
  for (const std::string name : {"1a1", "1a2", "2a1", "2b1", "2b2", "2b3", "2c1"}) {
    c.nodes.push_back(
        node(name, 8).label("rack", name.substr(0, 1)).label("sub", name.substr(0, 2)));
  }
  EXPECT_THAT(*place(c), ElementsAre("2b1", "2b2", "2b3"));
}

TEST(Solver, MembersThatNeedNoGpuAvoidOne) {
  const std::vector<Node> nodes{node("a", 4).has(kGpu, "8"), node("b", 2), node("c", 1)};
  EXPECT_THAT(*place({nodes, std::vector<Member>(3, {1}), {{kNode, kPack}}}),
              ElementsAre("b", "b", "c"));
  EXPECT_THAT(*place({nodes, std::vector<Member>(5, {1}), {{kNode, kPack}}}),
              ElementsAre("b", "b", "c", "a", "a"));
}

TEST(Solver, PackingOnOneNodeIsNoReasonToUseAGpuNode) {
  EXPECT_THAT(*place({{node("cpu", 4), node("gpu", 64).has(kGpu, "8")},
                      std::vector<Member>(4, {2}),
                      {{kNode, kPack}}}),
              ElementsAre("cpu", "cpu", "gpu", "gpu"));
}

// Why the gangs of a set, all on the first one's nodes, have no room; empty if they have.
std::string why_not(const std::vector<Case>& gangs) {
  Fleet fleet({});
  for (const Node& each : gangs[0].nodes) fleet.put_node(each);
  Request request;
  for (const Case& c : gangs) {
    request.gangs.push_back(c.members.empty() ? request.gangs[0] : request_for(c).gangs[0]);
  }
  Budget budget;
  const auto found = plan(View(fleet), request, budget);
  return found ? "" : describe(diagnose(View(fleet), request, found.error()), Detail::kFull);
}

TEST(Solver, AReasonHasTheNumbersOfEachStrictLevel) {
  const std::vector<Node> nodes{node("a", 3).label("rack", "1"), node("b", 3).label("rack", "2")};
  const std::vector<Member> four(4, {1});
  EXPECT_THAT(why_not({{nodes, four, {{"rack", kStrictPack}}}}), HasSubstr("the roomiest takes 3"));
  EXPECT_THAT(why_not({{nodes, four, {{"rack", kStrictSpread}}}}), HasSubstr("room in 2 of them"));
  EXPECT_THAT(why_not({{nodes, four, {{"rak", kStrictPack}}}}), HasSubstr("has that label"));
}

TEST(Solver, GangsOfASetMakeWayForEachOther) {
  const std::vector<Level> rack{{"rack", kStrictPack}};
  EXPECT_EQ(why_not({{{node("x", 4).label("rack", "1").label("disk", "ssd"),
                       node("y", 8).label("rack", "2")},
                      {{2}, {2}},
                      rack},
                     {{}, {{2, "ssd"}, {2, "ssd"}}, rack}}),
            "");
  // Three alike gangs of two, on two racks of three.
  EXPECT_THAT(
      why_not(
          {{{node("x", 3).label("rack", "1"), node("y", 3).label("rack", "2")}, {{1}, {1}}, rack},
           {},
           {}}),
      HasSubstr("infeasible"));
}

TEST(Solver, AtItsBoundItDoesNotClaimInfeasible) {
  // Even sizes never fill a node of odd size, but only a search of every packing shows that.
  Case c;
  int total = 0;
  for (int i = 0; i < 40; ++i) {
    c.members.push_back({100 + (2 * i)});
    total += c.members.back().cpu;
  }
  for (int i = 0; i < 9; ++i) {
    c.nodes.push_back(node("n" + std::to_string(i), 541 + (2 * i)));
    total -= 541 + (2 * i);
  }
  c.nodes.push_back(node("last", total));
  ASSERT_EQ(place(c), std::unexpected(Miss::kUndecided));
  const Fleet fleet({});
  const std::string text =
      describe(diagnose(View(fleet), request_for(c), Miss::kUndecided), Detail::kFull);
  EXPECT_THAT(text, HasSubstr("reached its limit"));
  EXPECT_THAT(text, Not(HasSubstr("infeasible")));
}

// The oracle: the rules, checked one by one on a whole assignment.
bool is_valid(const Case& c, const std::vector<size_t>& at) {
  std::vector<int64_t> cpu(c.nodes.size());
  std::vector<int64_t> memory(c.nodes.size());
  for (size_t m = 0; m < at.size(); ++m) {
    const Member& member = c.members[m];
    const Node& host = c.nodes[at[m]];
    cpu[at[m]] += int64_t{member.cpu} * 1000;
    memory[at[m]] += member.memory;
    if (cpu[at[m]] > host.allocatable.get(kCpu) || memory[at[m]] > host.allocatable.get(kMemory)) {
      return false;
    }
    if (!member.disk.empty() && host.labels.get("disk") != member.disk) return false;
  }
  for (const Level& level : c.levels) {
    if (level.strategy == kPack || level.strategy == kSpread) continue;
    std::set<std::string_view> domains;
    for (const size_t n : at) {
      domains.insert(level.key == kNode ? c.nodes[n].name : c.nodes[n].labels.get(level.key));
    }
    if (domains.contains("") || domains.size() != (level.strategy == kStrictPack ? 1 : at.size())) {
      return false;
    }
  }
  return true;
}

bool exists(const Case& c, std::vector<size_t>& at) {
  if (!at.empty() && !is_valid(c, at)) return false;
  if (at.size() == c.members.size()) return true;
  for (size_t n = 0; n < c.nodes.size(); ++n) {
    at.push_back(n);
    if (exists(c, at)) return true;
    at.pop_back();
  }
  return false;
}

Case random_case(std::mt19937& random) {
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  Case c;
  for (int n = 2 + below(5); n > 0; --n) {
    NodeBuilder built = node("n" + std::to_string(n), 3 + below(6));
    built.has(kMemory, std::to_string(4 + below(2)));
    if (below(2) == 0) built.label("disk", "ssd");
    if (below(4) == 0) built.has(kGpu, "1");
    for (const char* key : {"rack", "zone"}) {
      if (below(12) > 0) built.label(key, std::to_string(below(4)));
    }
    c.nodes.push_back(built);
  }
  for (int m = 2 + below(5); m > 0; --m) {
    c.members.push_back({1 + below(4), below(4) == 0 ? "ssd" : "", below(3)});
  }
  for (const std::string& key : {kNode, std::string("rack"), std::string("zone")}) {
    if (below(2) == 0) c.levels.push_back({key, static_cast<Strategy>(below(4))});
  }
  return c;
}

TEST(Solver, AgreesWithBruteForceInAnyInputOrder) {
  int feasible = 0;
  constexpr int kSeeds = 6000;
  for (int seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random(seed);
    Case c = random_case(random);
    const auto names = place(c);
    std::vector<size_t> at;
    ASSERT_EQ(names.has_value(), exists(c, at));
    if (!names) {
      ASSERT_EQ(names.error(), Miss::kNoFit);
      continue;
    }
    ++feasible;
    at.clear();
    for (const std::string& name : *names) {
      at.push_back(std::ranges::find(c.nodes, name, &Node::name) - c.nodes.begin());
    }
    ASSERT_TRUE(is_valid(c, at));

    const auto seating = [&c](const Names& hosts) {
      std::multiset<std::tuple<int, std::string, int, std::string>> seats;
      for (size_t m = 0; m < hosts.size(); ++m) {
        seats.emplace(c.members[m].cpu, c.members[m].disk, c.members[m].memory, hosts[m]);
      }
      return seats;
    };
    const auto before = seating(*names);
    std::ranges::shuffle(c.nodes, random);
    std::ranges::shuffle(c.members, random);
    ASSERT_EQ(seating(place(c).value()), before);
  }
  EXPECT_GT(feasible, kSeeds / 4);
  EXPECT_LT(feasible, kSeeds * 3 / 4);
}

}  // namespace
}  // namespace slicepack
