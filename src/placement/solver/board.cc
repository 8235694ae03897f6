#include "placement/solver/board.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "model/sort_unique.h"
#include "placement/rules/waves.h"
#include "placement/scores.h"
#include "placement/ties.h"

namespace slicepack::solver {
namespace {

// Whether the gang's TPU pods may enter this host's slice, where no slice was chosen for them.
bool may_enter(const View& view, const GangRequest& gang, const Host& host,
               std::map<const Slice*, bool>& open) {
  if (host.stands_alone()) return !view.taken(host);
  if (!gang.spans_slices || host.slice() == nullptr) return false;
  const auto [known, added] = open.try_emplace(host.slice());
  if (added) known->second = view.open(*host.slice());
  return known->second;
}

// The hosts that pass the member's own rules.
std::vector<const Host*> hosts_for(const View& view, const Want& want, size_t option,
                                   std::optional<std::span<const Host* const>> among,
                                   Budget& budget) {
  constexpr size_t kWorthALookUp = 32;
  const Fleet& fleet = view.fleet();
  const Selector& selector = want.need->selector(option);
  std::vector<const Host*> hosts;
  if (!among) {
    hosts = fleet.select(selector);
  } else if (const auto ids = among->size() > kWorthALookUp
                                  ? fleet.index().narrow(selector, among->size() / 4)
                                  : std::nullopt) {
    for (const HostId id : *ids) {
      if (std::ranges::binary_search(*among, fleet.find(id), ByName())) {
        hosts.push_back(fleet.find(id));
      }
    }
  } else {
    hosts.assign(among->begin(), among->end());
  }
  budget.spend(
      10 * (among || fleet.index().narrow(selector, fleet.size()) ? hosts.size() : fleet.size()));
  std::erase_if(hosts, [&](const Host* host) {
    return !host->node.ready || !view.admits(*host) ||
           obstacle(*host, *want.need, option) != Obstacle::kNone ||
           std::ranges::binary_search(want.refused, host->id);
  });
  return hosts;
}

}  // namespace

Board::Board(const View& view, const GangRequest& gang, size_t option,
             std::optional<std::span<const Host* const>> among, Budget& step_budget)
    : budget(&step_budget), scoring_(&view.fleet().scoring()), member_count_(gang.members.size()) {
  if (std::vector<const Footprint*> pods = footprints_of({&gang, 1}); rules::Peers::needed(pods)) {
    peers_ = std::make_unique<rules::Peers>(view, std::move(pods));
    budget->spend(peers_->group_count() * peers_->group_count());
    const Fleet& fleet = view.fleet();
    rules_edition = fleet.edition() + fleet.load_edition() + fleet.catalog().edition();
  }
  add_kinds(gang);
  std::map<const Slice*, bool> open;
  for (const Host* host : gang.bound) open[host->slice()] = true;

  std::vector<std::vector<const Host*>> usable(kinds.size());
  std::vector<const Host*> all;
  for (size_t k = 0; k < kinds.size() && budget->steps > 0; ++k) {
    const Resources& request = kinds[k].request();
    const int member = kinds[k].members[0];
    if (peers_ && peers_->anywhere(member)) continue;
    const bool roams = gang.slice && kinds[k].want->outside;
    usable[k] = hosts_for(view, *kinds[k].want, option, roams ? std::nullopt : among, *budget);
    std::erase_if(usable[k], [&](const Host* host) {
      return !view.free(*host).covers(request) ||
             (request.tpus() > 0 && !gang.slice && !may_enter(view, gang, *host, open)) ||
             (peers_ && peers_->regardless(member, *host));
    });
    all.append_range(usable[k]);
  }
  sort_unique(all, std::ranges::less(), &Host::id);
  std::vector<int> by_name(all.size());
  std::iota(by_name.begin(), by_name.end(), 0);
  std::ranges::sort(by_name, [&](int a, int b) { return ByName()(all[a], all[b]); });
  std::vector<int> site_of(all.size());
  sites.reserve(all.size());
  for (const int at : by_name) {
    site_of[at] = static_cast<int>(sites.size());
    sites.push_back({all[at], view.free(*all[at])});
  }

  for (const Level& level : gang.levels) add_tier(level, gang);
  if (peers_) add_implied_tiers(gang);
  std::ranges::stable_sort(tiers, {}, [](const Tier& tier) {
    return std::tuple(tier.strategy != Strategy::kStrictPack, tier.by_node, tier.occupants.size());
  });

  scope.resize(kinds.size());
  for (size_t k = 0; k < kinds.size(); ++k) {
    for (const Host* host : usable[k]) {
      const int site =
          site_of[std::ranges::lower_bound(all, host->id, {}, &Host::id) - all.begin()];
      const bool in_domains = std::ranges::all_of(tiers, [site](const Tier& tier) {
        return tier.domain[site] != kNoDomain || tier.strategy == Strategy::kPack ||
               tier.strategy == Strategy::kSpread;
      });
      if (in_domains) scope[k].push_back(site);
    }
    std::ranges::sort(scope[k]);
  }
  order_kinds(gang);
}

void Board::add_kinds(const GangRequest& gang) {
  std::map<std::tuple<const Need*, std::vector<HostId>, bool, int>, size_t> known;
  for (size_t m = 0; m < gang.members.size(); ++m) {
    const Want& want = gang.members[m];
    const int group = peers_ ? peers_->group_of(static_cast<int>(m)) : 0;
    const auto [at, added] =
        known.try_emplace({want.need.get(), want.refused, want.outside, group}, kinds.size());
    if (added)
      kinds.push_back({.want = &want, .scarce = scarce_in(*scoring_, want.need->requests)});
    kinds[at->second].members.push_back(static_cast<int>(m));
  }
}

void Board::add_tier(const Level& level, const GangRequest& gang) {
  Tier tier{.strategy = level.strategy, .by_node = level.key == kNodeNameKey};
  const auto value_on = [&](const Host* host) -> std::string_view {
    return tier.by_node ? host->name() : host->node.labels.get(level.key);
  };
  std::map<std::string_view, int> domains;
  for (const Site& site : sites) domains.emplace(value_on(site.host), 0);
  for (const Host* host : gang.bound) domains.emplace(value_on(host), 0);
  int count = 0;
  for (auto& [value, number] : domains) number = value.empty() ? kNoDomain : count++;

  tier.occupants.resize(count);
  tier.domain.reserve(sites.size());
  const bool lost = gang.has_lost_track(level);
  for (const Site& site : sites)
    tier.domain.push_back(lost ? kNoDomain : domains[value_on(site.host)]);
  for (const Host* host : gang.bound) {
    const int domain = domains[value_on(host)];
    if (domain != kNoDomain && tier.occupants[domain]++ == 0) tier.bound_in.push_back(domain);
  }
  tiers.push_back(std::move(tier));
}

// The rules are checked member by member whatever the tiers. Adding the tiers that the rules imply
// lets the solver go domain by domain, or match, where it would otherwise try every arrangement.
void Board::add_implied_tiers(const GangRequest& gang) {
  const auto imply = [this](std::string_view key, Strategy strategy) {
    // Bound members count through their footprints, as other pods do.
    add_tier({std::string(key), strategy}, {});
    const Tier& tier = tiers.back();
    const bool idle = strategy != Strategy::kStrictSpread && tier.occupants.size() <= 1;
    const bool partly =
        strategy == Strategy::kStrictSpread && std::ranges::contains(tier.domain, kNoDomain);
    if (idle || partly) tiers.pop_back();
  };
  for (const std::string_view key : peers_->keys_together()) {
    if (peers_->all_together(key)) {
      imply(key, Strategy::kStrictPack);
    } else if (!std::ranges::contains(gang.levels, key, &Level::key)) {
      imply(key, Strategy::kPack);
    }
  }
  if (kinds.size() > 1 && peers_->all_apart(std::nullopt))
    imply(kNodeNameKey, Strategy::kStrictSpread);
  for (const std::string_view key : peers_->keys_apart()) {
    if (peers_->all_apart(key)) imply(key, Strategy::kStrictSpread);
  }
}

// Members that use scarce resources go first, as that lowers what reservePerUnit asks of the rest.
void Board::order_kinds(const GangRequest& gang) {
  if (gang.partial) return;
  std::vector<std::tuple<bool, int64_t, std::string_view, int>> order;
  order.reserve(kinds.size());
  for (int k = 0; k < kind_count(); ++k) {
    order.emplace_back(kinds[k].scarce == 0, room(k, scope[k]), kinds[k].want->need->key, k);
  }
  std::ranges::sort(order);
  std::vector<Kind> sorted_kinds;
  Scope sorted_scope;
  for (const auto& entry : order) {
    sorted_kinds.push_back(std::move(kinds[std::get<3>(entry)]));
    sorted_scope.push_back(std::move(scope[std::get<3>(entry)]));
  }
  kinds = std::move(sorted_kinds);
  scope = std::move(sorted_scope);
}

int Board::room(int kind, int site) const {
  int64_t room = room_for(*scoring_, kinds[kind].request(), sites[site].free);
  for (const Tier& tier : tiers) {
    if (tier.strategy != Strategy::kStrictSpread) continue;
    const int domain = tier.domain[site];
    room = domain == kNoDomain || tier.occupants[domain] > 0 ? 0 : std::min<int64_t>(room, 1);
  }
  if (peers_ && room > 0) {
    if (peers_->stands_alone(kinds[kind].members[0], *sites[site].host)) room = 1;
    const std::span<const int> waiting = kinds[kind].waiting();
    const auto wanted = static_cast<int>(std::min(room, std::ssize(waiting)));
    // Room beyond the kind's own size still tells which domain is the tightest.
    const int allowed = peers_->room(waiting.first(wanted), *sites[site].host);
    if (allowed < wanted || wanted == 0) return allowed;
  }
  return static_cast<int>(room);
}

int64_t Board::room(int kind, std::span<const int> among) const {
  budget->spend(among.size());
  int64_t total = 0;
  for (const int site : among) total += room(kind, site);
  return total;
}

bool Board::may_come(int kind, int site) const {
  return !peers_->out_of_wave(kinds[kind].members[0], *sites[site].host) && room(kind, site) > 0;
}

auto Board::with_members_lifted(auto ask) const {
  const std::vector<const Host*> placed = hosts();
  const auto for_each_placed = [&](auto change) {
    for (size_t m = 0; m < placed.size(); ++m) {
      if (placed[m] != nullptr) ((*peers_).*change)(static_cast<int>(m), *placed[m]);
    }
  };
  for_each_placed(&rules::Peers::unplace);
  auto answer = ask(placed);
  for_each_placed(&rules::Peers::place);
  budget->spend(10 * placed.size());
  return answer;
}

bool Board::holds_up() const {
  return with_members_lifted([this](const auto& placed) {
    return !rules::find_breach(*peers_, placed) && rules::assign_waves(*peers_, placed).complete;
  });
}

void Board::sort_by_wave() {
  const rules::Waves waves = with_members_lifted(
      [this](const auto& placed) { return rules::assign_waves(*peers_, placed); });
  std::vector<std::pair<int, Move>> by_wave;
  std::vector<size_t> seen(kinds.size());
  by_wave.reserve(moves.size());
  for (const Move move : moves)
    by_wave.emplace_back(waves.of_member[kinds[move.kind].members[seen[move.kind]++]], move);
  if (std::ranges::is_sorted(by_wave, {}, &std::pair<int, Move>::first)) return;
  std::ranges::stable_sort(by_wave, {}, &std::pair<int, Move>::first);
  undo_to(0);
  for (const auto& [wave, move] : by_wave) place(move.kind, move.site);
}

double Board::merit(int kind, int site) const {
  if (scoring_->avoidance_weight <= 0) return 1;
  return avoidance(*scoring_, sites[site].host->scarce & ~kinds[kind].scarce);
}

void Board::place(int kind, int site) {
  if (peers_) peers_->place(kinds[kind].waiting().front(), *sites[site].host);
  ++kinds[kind].placed;
  sites[site].free -= kinds[kind].request();
  for (Tier& tier : tiers) {
    if (tier.domain[site] != kNoDomain) ++tier.occupants[tier.domain[site]];
  }
  moves.push_back({kind, site});
}

void Board::undo_to(size_t move_count) {
  while (moves.size() > move_count) {
    const auto [kind, site] = moves.back();
    moves.pop_back();
    --kinds[kind].placed;
    if (peers_) peers_->unplace(kinds[kind].waiting().front(), *sites[site].host);
    sites[site].free += kinds[kind].request();
    for (Tier& tier : tiers) {
      if (tier.domain[site] != kNoDomain) --tier.occupants[tier.domain[site]];
    }
  }
}

std::vector<const Host*> Board::hosts() const {
  std::vector<const Host*> result(member_count_);
  std::vector<size_t> placed(kinds.size());
  for (const auto [kind, site] : moves) {
    result[kinds[kind].members[placed[kind]++]] = sites[site].host;
  }
  return result;
}

}  // namespace slicepack::solver
