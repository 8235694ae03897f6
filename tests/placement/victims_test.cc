// find_clearing against a search of every set of victims and every placement, in small fleets.

#include "placement/victims.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <utility>

#include "model/keys.h"
#include "support/builders.h"

namespace slicepack::oracle {
namespace {

constexpr int kHostCpus = 8;
constexpr int kHostChips = 4;

// A cube is a slice of four hosts, and a half is one of its two sub-slices.
enum class Form { kNodes, kPair, kCube, kHalf };
enum class Rule { kAnywhere, kOneRack, kOwnNodes };
enum class Standing { kEvictable, kProtected, kPermanent, kLeaving, kIgnored };

struct Machine {
  Form form = Form::kNodes;
  int pool = 0;  // Its first machine.
  int rack = 0;
  bool ssd = false;
};

struct Use {
  int machine = 0;
  int cpus = 0;
  bool chips = false;
};

struct Tenant {
  std::vector<Use> uses;
  Standing standing = Standing::kEvictable;
  int priority = 0;
  int violations = 0;
  int age = 0;
};

struct Seeker {
  Form form = Form::kNodes;
  std::vector<int> cpus;  // For each member.
  Rule rule = Rule::kAnywhere;
  bool ssd = false;
};

struct Puzzle {
  std::vector<Machine> machines;
  std::vector<Tenant> tenants;
  std::vector<Seeker> gangs;

  void add_pool(Form form, int rack = 0, bool ssd = false);
};

using Mask = unsigned;  // A bit for each tenant.

int hosts_in(Form form) { return form == Form::kNodes ? 1 : form == Form::kCube ? 4 : 2; }

void Puzzle::add_pool(Form form, int rack, bool ssd) {
  machines.insert(machines.end(), hosts_in(form),
                  {form, static_cast<int>(machines.size()), rack, ssd});
}

OwnerId owner_of(size_t tenant) { return PodId{tenant + 1}; }

Cost cost_of(const Tenant& tenant) {
  static const DisruptionBudget kExhausted;
  Disruptions disruptions;
  disruptions.add(kExhausted, tenant.violations);
  return {.disruptions = disruptions,
          .worst = {Loss::kPod, tenant.priority},
          .chips = kHostChips * std::ranges::count_if(tenant.uses, &Use::chips),
          .pods = std::ssize(tenant.uses),
          .longest_run = Duration(tenant.age)};
}

// The oracle. It shares nothing with the planner.
class BruteForce {
 public:
  BruteForce(const Puzzle& puzzle, Mask evicted)
      : puzzle_(puzzle), cpus_(puzzle.machines.size(), kHostCpus), taken_(puzzle.machines.size()) {
    for (size_t t = 0; t < puzzle.tenants.size(); ++t) {
      const Tenant& tenant = puzzle.tenants[t];
      if ((evicted >> t & 1U) != 0 || tenant.standing >= Standing::kLeaving) continue;
      for (const Use& use : tenant.uses) {
        cpus_[use.machine] -= use.cpus;
        taken_[use.machine] += use.chips ? 1 : 0;
      }
    }
  }

  bool fits() { return place(0, {}); }

  // Whether these machines, by gang and member, are a placement.
  bool accepts(const std::vector<std::vector<int>>& machines) {
    for (size_t g = 0; g < machines.size(); ++g) {
      std::vector<int> placed;
      for (const int machine : machines[g]) {
        if (!takes(puzzle_.gangs[g], placed, machine)) return false;
        use(puzzle_.gangs[g], placed.size(), machine, +1);
        placed.push_back(machine);
      }
      if (placed.size() != puzzle_.gangs[g].cpus.size()) return false;
    }
    return machines.size() == puzzle_.gangs.size();
  }

 private:
  // A TPU gang has a member for each host of its slice, so it owns the slice by filling it.
  [[nodiscard]] bool takes(const Seeker& gang, const std::vector<int>& placed, int index) const {
    const Machine& machine = puzzle_.machines[index];
    if (machine.form != (gang.form == Form::kHalf ? Form::kCube : gang.form) ||
        (gang.ssd && !machine.ssd) || cpus_[index] < gang.cpus[placed.size()] ||
        taken_[index] > 0) {
      return false;
    }
    if (placed.empty()) return true;
    const Machine& first = puzzle_.machines[placed[0]];
    if (gang.form != Form::kNodes) {
      const int hosts = hosts_in(gang.form);
      return machine.pool == first.pool &&
             (index - machine.pool) / hosts == (placed[0] - machine.pool) / hosts;
    }
    if (gang.rule == Rule::kOneRack) return machine.rack == first.rack;
    return gang.rule == Rule::kAnywhere || !std::ranges::contains(placed, index);
  }

  void use(const Seeker& gang, size_t member, int machine, int sign) {
    cpus_[machine] -= sign * gang.cpus[member];
    if (gang.form != Form::kNodes) taken_[machine] += sign;
  }

  bool place(size_t g, const std::vector<int>& placed) {
    if (g == puzzle_.gangs.size()) return true;
    const Seeker& gang = puzzle_.gangs[g];
    if (placed.size() == gang.cpus.size()) return place(g + 1, {});
    for (int machine = 0; machine < std::ssize(puzzle_.machines); ++machine) {
      if (!takes(gang, placed, machine)) continue;
      std::vector<int> more = placed;
      more.push_back(machine);
      use(gang, placed.size(), machine, +1);
      const bool found = place(g, more);
      use(gang, placed.size(), machine, -1);
      if (found) return true;
    }
    return false;
  }

  const Puzzle& puzzle_;
  std::vector<int> cpus_;
  std::vector<int> taken_;
};

Mask evictable(const Puzzle& puzzle) {
  Mask mask = 0;
  for (size_t t = 0; t < puzzle.tenants.size(); ++t) {
    if (puzzle.tenants[t].standing == Standing::kEvictable) mask |= 1U << t;
  }
  return mask;
}

Cost total_cost(const Puzzle& puzzle, Mask victims) {
  Cost total;
  for (size_t t = 0; t < puzzle.tenants.size(); ++t) {
    if ((victims >> t & 1U) != 0) total += cost_of(puzzle.tenants[t]);
  }
  return total;
}

Node node_of(const Machine& machine, int index) {
  test::NodeBuilder node(std::to_string(index));
  node.label("rack", std::to_string(machine.rack)).label("disk", machine.ssd ? "ssd" : "hdd");
  node.label("tpu", machine.form == Form::kNodes ? "no" : "yes");
  if (machine.form == Form::kNodes) return node;
  node.tpu(fmt::format("pool{}", machine.pool), machine.form == Form::kPair ? "2x4" : "2x2x4");
  if (machine.form == Form::kPair) return node;
  return node.label(keys::kTpuAccelerator, "tpu7x")
      .label("cloud.google.com/gke-tpu-partition-2x2x2-id",
             fmt::format("half{}-{}", machine.pool, (index - machine.pool) / 2))
      .label("cloud.google.com/gke-tpu-partition-2x2x2-state", "HEALTHY");
}

Resources amount_of(int cpus, bool chips) {
  Resources amount{{kCpu, cpus * 1000}, {kPods, 1}};
  if (chips) amount += Resources{{kTpu, kHostChips}};
  return amount;
}

GangRequest request_of(const Seeker& seeker, NeedPool& needs) {
  constexpr std::array kTopologies{"", "2x4", "2x2x4", "2x2x2"};
  const bool tpu = seeker.form != Form::kNodes;
  GangRequest gang;
  Selector selector = Selector().with({{"tpu", Operator::kIn, {tpu ? "yes" : "no"}}});
  if (seeker.ssd) selector = selector.with({{"disk", Operator::kIn, {"ssd"}}});
  for (const int cpus : seeker.cpus) {
    const Toleration toleration{.key = std::string(kTpu), .any_value = true};
    gang.members.push_back(
        {needs.intern({amount_of(cpus, tpu), {toleration}, {selector}}, nullptr)});
  }
  if (tpu) {
    gang.slice = {.topologies = {kTopologies[std::to_underlying(seeker.form)]},
                  .sub_slice = seeker.form == Form::kHalf,
                  .chips_per_host = kHostChips,
                  .hosts = hosts_in(seeker.form)};
  } else if (seeker.rule == Rule::kOneRack) {
    gang.levels = {{"rack", Strategy::kStrictPack}};
  } else if (seeker.rule == Rule::kOwnNodes) {
    gang.levels = {{std::string(kNodeNameKey), Strategy::kStrictSpread}};
  }
  return gang;
}

struct Answer {
  Mask victims = 0;
  std::vector<std::vector<int>> machines;
};

std::optional<Answer> ask(const Puzzle& puzzle) {
  Fleet fleet({});
  for (int m = 0; m < std::ssize(puzzle.machines); ++m) {
    fleet.put_node(node_of(puzzle.machines[m], m));
  }
  Owners ignored;
  std::unordered_map<OwnerId, size_t> tenants;
  for (size_t t = 0; t < puzzle.tenants.size(); ++t) {
    const Tenant& tenant = puzzle.tenants[t];
    tenants[owner_of(t)] = t;
    LoadKind kind = LoadKind::kRunning;
    if (tenant.standing == Standing::kPermanent) kind = LoadKind::kPermanent;
    if (tenant.standing == Standing::kLeaving) kind = LoadKind::kLeaving;
    if (tenant.standing == Standing::kIgnored) ignored.insert(owner_of(t));
    for (const Use& use : tenant.uses) {
      fleet.add_load(std::to_string(use.machine), owner_of(t), kind,
                     amount_of(use.cpus, use.chips));
    }
  }
  NeedPool needs;
  Request request;
  for (const Seeker& seeker : puzzle.gangs) request.gangs.push_back(request_of(seeker, needs));

  const auto victim_set = find_victim_set(fleet, request, ignored, [&](OwnerId owner) {
    const Tenant& tenant = puzzle.tenants[tenants.at(owner)];
    return tenant.standing == Standing::kProtected ? std::nullopt : std::optional(cost_of(tenant));
  });
  if (!victim_set) return std::nullopt;
  Answer answer;
  for (const OwnerId victim : victim_set->victims) answer.victims |= 1U << tenants.at(victim);
  for (const GangPlacement& gang : victim_set->placement.gangs) {
    auto& machines = answer.machines.emplace_back();
    for (const Host* host : gang.hosts) machines.push_back(std::stoi(host->name()));
  }
  return answer;
}

// What find_clearing gets wrong; empty if nothing.
std::string fault_in(const Puzzle& puzzle, const std::optional<Answer>& answer) {
  const Mask allowed = evictable(puzzle);
  if (!answer) return BruteForce(puzzle, allowed).fits() ? "it misses a clearing" : "";
  const Mask victims = answer->victims;
  if ((victims & ~allowed) != 0) return "it evicts a tenant that must stay, or is gone";
  if (!BruteForce(puzzle, victims).accepts(answer->machines)) return "its placement does not hold";
  for (Mask victim = 1; victim <= victims; victim <<= 1U) {
    if ((victims & victim) != 0 && BruteForce(puzzle, victims & ~victim).fits()) {
      return "a victim is needless";
    }
  }
  // The choice is exact only for one gang on one slice.
  if (puzzle.gangs.size() > 1 || puzzle.gangs[0].form == Form::kNodes) return "";
  for (Mask other = allowed; other != 0; other = (other - 1) & allowed) {
    if (total_cost(puzzle, other) < total_cost(puzzle, victims) &&
        BruteForce(puzzle, other).fits()) {
      return "other victims are cheaper";
    }
  }
  return "";
}

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  Puzzle make(Form form, int gangs) {
    Puzzle puzzle;
    const Form hardware = form == Form::kHalf ? Form::kCube : form;
    for (int pools = hardware == Form::kCube ? 2 : 2 + below(3); pools > 0; --pools) {
      puzzle.add_pool(hardware, below(2), below(3) > 0);
    }
    add_tenants(puzzle);
    for (int g = 0; g < gangs; ++g) {
      Seeker& gang = puzzle.gangs.emplace_back(Seeker{.form = form, .ssd = below(4) == 0});
      gang.cpus.assign(form == Form::kNodes ? 1 + below(3) : hosts_in(form), 2 + below(5));
      if (form != Form::kNodes) continue;
      if (below(3) == 0) gang.cpus[0] = 1 + below(7);
      // The planner itself is not exact for a set under strict strategies.
      if (gangs == 1) gang.rule = static_cast<Rule>(below(3));
    }
    return puzzle;
  }

 private:
  int below(size_t count) { return static_cast<int>(random_() % count); }

  void add_tenants(Puzzle& puzzle) {
    std::vector<int> cpus(puzzle.machines.size(), kHostCpus);
    std::vector<bool> taken(puzzle.machines.size());
    for (int count = 4 + below(6); count > 0; --count) {
      Tenant tenant{.standing = static_cast<Standing>(below(3) == 0 ? below(5) : 0),
                    .priority = below(4) / 2,
                    .violations = below(8) == 0 ? 1 : 0,
                    .age = below(100)};
      const bool chips = puzzle.machines[0].form != Form::kNodes && below(3) == 0;
      for (int pods = 1 + below(3); pods > 0; --pods) {
        const Use use{below(cpus.size()), 1 + below(4), chips};
        if (cpus[use.machine] < use.cpus || (chips && taken[use.machine])) continue;
        cpus[use.machine] -= use.cpus;
        if (chips) taken[use.machine] = true;
        tenant.uses.push_back(use);
      }
      if (!tenant.uses.empty()) puzzle.tenants.push_back(std::move(tenant));
    }
  }

  std::mt19937 random_;
};

void expect_agreement(Form form, int gangs) {
  constexpr unsigned kPuzzles = 600;
  unsigned evictions = 0;
  std::map<std::string, std::vector<unsigned>> faults;
  for (unsigned seed = 1; seed <= kPuzzles; ++seed) {
    const Puzzle puzzle = Generator(seed).make(form, gangs);
    const auto answer = ask(puzzle);
    if (answer && answer->victims != 0) ++evictions;
    if (const std::string fault = fault_in(puzzle, answer); !fault.empty()) {
      faults[fault].push_back(seed);
    }
  }
  EXPECT_THAT(faults, testing::IsEmpty());
  EXPECT_GT(evictions, kPuzzles / 10) << "too few puzzles need a victim";
}

TEST(VictimOracle, OneGangOnASlice) {
  for (const Form form : {Form::kPair, Form::kCube, Form::kHalf}) expect_agreement(form, 1);
}

TEST(VictimOracle, ASetOnSlices) {
  for (const Form form : {Form::kPair, Form::kHalf}) expect_agreement(form, 2);
}

TEST(VictimOracle, OneGangOnSharedNodes) { expect_agreement(Form::kNodes, 1); }

TEST(VictimOracle, ASetOnSharedNodes) { expect_agreement(Form::kNodes, 2); }

TEST(Victims, OnePodGoesRatherThanTwoYoungerOnes) {
  Puzzle puzzle{.tenants = {{.uses = {{0, 2}}}, {.uses = {{0, 2}}}, {.uses = {{0, 4}}, .age = 9}},
                .gangs = {{.form = Form::kPair, .cpus = {4, 4}}}};
  puzzle.add_pool(Form::kPair);
  EXPECT_EQ(ask(puzzle).value().victims, 0b100);
}

TEST(Victims, AVictimThatFreesAnotherHostSparesItsNeighbour) {
  Puzzle puzzle{.tenants = {{.uses = {{0, 4}}},
                            {.uses = {{0, 3}, {1, 7}}},
                            {.uses = {{0, 1}}, .standing = Standing::kProtected},
                            {.uses = {{1, 1}}, .priority = 9}},
                .gangs = {{.cpus = {7}}}};
  puzzle.add_pool(Form::kNodes);
  puzzle.add_pool(Form::kNodes);
  EXPECT_EQ(ask(puzzle).value().victims, 0b10);
}

TEST(Victims, AGangOfASetLeavesItsSiblingTheOnlySliceThatSuitsIt) {
  Puzzle puzzle{.tenants = {{.uses = {{0, 1, true}}}, {.uses = {{2, 1, true}}, .age = 9}},
                .gangs = {{.form = Form::kPair, .cpus = {1, 1}},
                          {.form = Form::kPair, .cpus = {1, 1}, .ssd = true}}};
  puzzle.add_pool(Form::kPair, 0, /*ssd=*/true);
  puzzle.add_pool(Form::kPair);
  EXPECT_EQ(ask(puzzle).value().victims, 0b11);
}

}  // namespace
}  // namespace slicepack::oracle
