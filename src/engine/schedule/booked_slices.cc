#include "engine/schedule/booked_slices.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <ranges>
#include <tuple>

#include "engine/schedule/quota_check.h"
#include "engine/schedule/victims.h"
#include "model/keys.h"
#include "model/text.h"
#include "model/topology.h"

namespace slicepack::engine {
namespace {

// How many other orders of the bookings to try. Each costs as much as the first.
constexpr int kMostTries = 4;

// A booking that has made its choice.
struct Rival {
  const Booking* booking;
  const SliceChoice* choice;
};

// One candidate slice for a booking. A lower rank() is better.
struct Offer {
  enum Use { kBookedGang, kOwnGang, kOthers };

  bool is_blocked = false;  // By a pod that the booking may not evict.
  bool is_taken = false;    // By a gang of another team's booking.
  Use use = kOthers;
  bool goes_down = false;
  bool is_suspect = false;
  std::optional<Tier> worst;  // The highest tier that would be evicted.
  bool is_new = true;
  const Slice* slice = nullptr;
  std::vector<OwnerId> victims;  // Includes owners without chips, which may be in the way.

  [[nodiscard]] auto rank() const {
    return std::tie(is_blocked, is_taken, use, goes_down, is_suspect, worst, is_new, slice->name,
                    slice->key);
  }
};

class Chooser {
 public:
  Chooser(const Workloads& workloads, const Quota& quota, const Booking& booking)
      : facts_(workloads.facts), workloads_(workloads), quota_(quota), booking_(booking) {}

  [[nodiscard]] Offer offer_of(const Slice& slice) const {
    Offer offer{.slice = &slice};
    std::vector<OwnerId> owners;
    for (const Host* host : slice.hosts) {
      offer.goes_down |= host->down_at && host->down_at < booking_.end;
      offer.is_suspect |= workloads_.hosts.suspicion_of(*host) == Suspicion::kStrong;
      for (const Load& load : host->loads) {
        if (load.kind == LoadKind::kLeaving) continue;
        auto& list = load.takes_host() ? owners : offer.victims;
        if (!std::ranges::contains(list, load.owner)) list.push_back(load.owner);
      }
    }
    for (const OwnerId owner : owners) add(owner, offer);
    return offer;
  }

 private:
  void add(OwnerId owner, Offer& offer) const {
    const auto hold = owner.as<HoldId>();
    if (hold && facts_.ledger.holds.find(*hold)->kind == HoldKind::kWait) return;
    const Contender holder = quota_.contender_of(owner);
    const bool is_own =
        holder.team != nullptr && holder.team->name == booking_.team &&
        quota_.shape_of(owner) == booking_key(booking_.accelerator, booking_.topology);
    if (!is_own || !holder.tier.booked) offer.victims.push_back(owner);
    // A group that will end before the booking starts is not held against the slice. Its grace
    // period still counts, as it may run for longer than it has declared.
    const GangGroup* group = facts_.gangs.find(owner);
    if (group != nullptr && group->declared_end() && group->declared_end() <= booking_.start)
      return;
    if (is_own && holder.tier.booked) {
      offer.use = Offer::kBookedGang;
      return;
    }
    if (is_own && booking_.start > facts_.now() &&
        quota_.chips_of(owner).of(booking_.accelerator) <= chips_of(booking_))
      offer.use = std::min(offer.use, Offer::kOwnGang);
    offer.is_taken |=
        holder.tier.booked && is_booked_meanwhile(*holder.team, quota_.shape_of(owner));
    const auto pod = owner.as<PodId>();
    offer.is_blocked |= pod && !facts_.commit.evictor.can_evict(*facts_.cache.find(*pod));
    offer.worst = std::max(offer.worst, std::optional(holder.tier));
  }

  [[nodiscard]] bool is_booked_meanwhile(const Team& team, const std::string& shape) const {
    return std::ranges::any_of(facts_.config().bookings, [&](const Booking& other) {
      return other.team == team.name && booking_key(other.accelerator, other.topology) == shape &&
             other.overlaps(booking_);
    });
  }

  const Facts& facts_;
  const Workloads& workloads_;
  const Quota& quota_;
  const Booking& booking_;
};

// Slices that slicepack forms on demand cannot be chosen ahead, so only their chips are counted.
bool could_be_formed(const Fleet& fleet, const Booking& booking, std::span<const Rival> rivals) {
  int64_t spare = -chips_of(booking);
  for (const Rival& rival : rivals) {
    if (rival.booking->accelerator == booking.accelerator && rival.booking->overlaps(booking))
      spare -= chips_of(*rival.booking);
  }
  for (const HostId id : fleet.index().with(keys::kTpuAccelerator, booking.accelerator)) {
    const Host& host = *fleet.find(id);
    if (!host.partitions.empty() && host.partitions.front().partition->whole()) spare += host.chips;
  }
  return spare >= 0;
}

std::string risk_of(const Offer& worst) {
  const Slice& slice = *worst.slice;
  if (worst.is_blocked) return fmt::format("another scheduler's pod uses slice {}", slice.name);
  if (worst.is_taken) return fmt::format("another booking's gang uses slice {}", slice.name);
  return worst.goes_down
             ? fmt::format("slice {} is due to go down before the booking ends", slice.name)
             : "";
}

SliceChoice choose_beside(const Workloads& workloads, const Quota& quota, const Booking& booking,
                          std::span<const std::string> had, std::span<const Rival> rivals) {
  const Facts& facts = workloads.facts;
  const Chooser chooser(workloads, quota, booking);
  std::vector<Offer> offers;
  std::set<std::string> clashes;
  int whole = 0;
  for (const Slice* slice : slices_for(facts.fleet(), booking)) {
    if (!slice->whole() || slice->hosts.front()->slice_owner) continue;
    ++whole;
    const auto rival = std::ranges::find_if(rivals, [&](const Rival& each) {
      return each.booking->overlaps(booking) &&
             std::ranges::any_of(slice->hosts, [&](const Host* host) {
               return each.choice->hosts.contains(host->id);
             });
    });
    if (rival != rivals.end()) {
      clashes.insert(rival->booking->name);
    } else {
      offers.push_back(chooser.offer_of(*slice));
      offers.back().is_new = !std::ranges::contains(had, slice->key);
    }
  }
  std::ranges::sort(offers, {}, &Offer::rank);

  SliceChoice choice;
  for (const Offer& offer : offers | std::views::take(booking.slices)) {
    choice.slices.push_back(offer.slice->key);
    choice.hosts.insert_range(offer.slice->hosts | std::views::transform(&Host::id));
    if (std::string risk = risk_of(offer); !risk.empty()) choice.risk = std::move(risk);
    for (const OwnerId victim : offer.victims) {
      for (const PodRecord* pod : booking.start > facts.now() ? pods_of(facts, victim) : Pods()) {
        if (facts.commit.evictor.can_evict(*pod))
          choice.graces.insert(std::min(pod->pod.grace_period, facts.config().max_grace_period));
      }
    }
  }
  std::ranges::sort(choice.slices);
  if (std::ssize(offers) >= booking.slices || could_be_formed(facts.fleet(), booking, rivals))
    return choice;
  choice.risk = fmt::format("it needs {} of {} {}, and the fleet has {}",
                            count_of(booking.slices, "whole slice"), booking.accelerator,
                            booking.topology, whole);
  choice.clashes = whole >= booking.slices;
  if (choice.clashes) {
    choice.risk += fmt::format(", but it clashes with {}, which leaves {}",
                               some_of({clashes.begin(), clashes.end()}), offers.size());
  } else if (facts.fleet().index().with(keys::kTpuAccelerator, booking.accelerator).empty()) {
    const std::string nearest = nearest_accelerator(facts.fleet(), booking.accelerator);
    if (nearest == booking.accelerator) {
      choice.risk += "; only TPU slices can be booked";
    } else if (!nearest.empty()) {
      choice.risk += "; the nearest accelerator is " + nearest;
    }
  }
  return choice;
}

std::vector<SliceChoice> choose_in_order(const Workloads& workloads, const Quota& quota,
                                         std::span<const SliceWish> wishes,
                                         std::span<const size_t> order) {
  std::vector<SliceChoice> choices(wishes.size());
  std::vector<Rival> earlier;
  for (const size_t index : order) {
    const SliceWish& wish = wishes[index];
    choices[index] = choose_beside(workloads, quota, *wish.booking, wish.had, earlier);
    earlier.emplace_back(wish.booking, &choices[index]);
  }
  return choices;
}

bool is_no_worse(const SliceChoice& choice, const SliceChoice& before) {
  return choice.slices.size() >= before.slices.size() &&
         (choice.risk.empty() || !before.risk.empty());
}

}  // namespace

int64_t chips_of(const Booking& booking) {
  return int64_t{booking.slices} * *topology_chips(booking.topology);
}

std::vector<const Slice*> slices_for(const Fleet& fleet, const Booking& booking) {
  std::vector<const Slice*> slices;
  for (const auto& [shape, stock] : fleet.shapes()) {
    if (shape.accelerator == booking.accelerator && shape.topology == booking.topology)
      slices.append_range(stock.all);
  }
  return slices;
}

std::vector<SliceChoice> choose_booked_slices(const Workloads& workloads, const Quota& quota,
                                              std::span<const SliceWish> wishes) {
  std::vector<size_t> order(std::from_range, std::views::iota(size_t{0}, wishes.size()));
  std::vector<SliceChoice> choices = choose_in_order(workloads, quota, wishes, order);
  int tries = 0;
  for (size_t index = 0; index < wishes.size() && tries < kMostTries; ++index) {
    if (!choices[index].clashes) continue;
    ++tries;
    std::vector<size_t> tried = order;
    const auto place = std::ranges::find(tried, index);
    std::rotate(tried.begin(), place, place + 1);
    std::vector<SliceChoice> others = choose_in_order(workloads, quota, wishes, tried);
    if (!others[index].risk.empty() || !std::ranges::equal(others, choices, is_no_worse)) continue;
    order = std::move(tried);
    choices = std::move(others);
  }
  return choices;
}

}  // namespace slicepack::engine
