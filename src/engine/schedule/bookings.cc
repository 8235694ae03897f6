#include "engine/schedule/bookings.h"

#include <algorithm>
#include <ranges>

#include "model/set_if_new.h"

namespace slicepack::engine {
namespace {

// Time for an eviction's writes, and for the bindings that follow.
constexpr Duration kHandover = std::chrono::seconds(5);

}  // namespace

void Bookings::reset() {
  entries_.clear();
  shapes_.clear();
  is_loaded_ = false;
  choice_basis_ = 0;
  reviewed_until_ = {};
  ++edition_;
}

void Bookings::load() {
  is_loaded_ = true;
  const Config& config = facts_.config();
  for (const Booking& booking : config.bookings) {
    const auto stored = workloads_.bookings.find(key_of(booking.name));
    Entry& entry = entries_.emplace_back(
        &booking, &*std::ranges::find(config.teams, booking.team, &Team::name));
    if (stored != workloads_.bookings.end()) entry.choice.slices = stored->second.slices;
  }
  std::ranges::sort(entries_, {}, [](const Entry& entry) {
    return std::tie(entry.booking->start, entry.booking->name);
  });
}

bool Bookings::has_come(Time time) {
  if (time > facts_.now()) reviewed_until_ = std::min(reviewed_until_, time);
  return facts_.context.agenda.due(SettleDue::kBookings, time);
}

// Such a booking must not open early, as that would shield its gangs from the other team.
bool Bookings::follows_rival(const Entry& entry) const {
  return std::ranges::any_of(entries_, [&entry](const Entry& other) {
    return other.team != entry.team && other.booking->end &&
           other.booking->end <= entry.booking->start &&
           std::ranges::any_of(other.choice.hosts,
                               [&](HostId host) { return entry.choice.hosts.contains(host); });
  });
}

// A booking that has opened early for its victims' grace periods stays open once they have gone.
bool Bookings::opens(const Entry& entry) {
  const std::optional<Time>& start = entry.booking->start;
  if (!start) return true;
  const std::set<Duration>& graces = entry.choice.graces;
  const Duration longest = graces.empty() ? Duration(0) : *graces.rbegin();
  const auto stored = workloads_.bookings.find(key_of(entry.booking->name));
  const bool has_opened = stored != workloads_.bookings.end() && stored->second.has_opened;
  if (!has_opened && follows_rival(entry)) return false;
  return has_come(*start - kHandover - (has_opened ? facts_.config().max_grace_period : longest));
}

Duration Bookings::least_grace_of(const Entry& entry) {
  if (!entry.booking->start || has_come(*entry.booking->start - kHandover)) return {};
  const auto least = std::ranges::find_if(entry.choice.graces, [&](Duration grace) {
    return has_come(*entry.booking->start - kHandover - grace);
  });
  return least != entry.choice.graces.end() ? *least : Duration::max();
}

// The most chips that are booked at one time: a booking may open before the one that it follows
// ends.
std::map<const Team*, Chips> Bookings::booked_chips() const {
  std::map<const Team*, Chips> booked;
  auto open = entries_ | std::views::filter(&Entry::is_open);
  for (const Entry& entry : open) {
    int64_t at_its_start = 0;
    for (const Entry& other : open) {
      if (other.team == entry.team && other.shape() == entry.shape() &&
          other.booking->start <= entry.booking->start && other.booking->overlaps(*entry.booking))
        at_its_start += chips_of(*other.booking);
    }
    int64_t& most = booked[entry.team][entry.shape()];
    most = std::max(most, at_its_start);
  }
  return booked;
}

void Bookings::review_times() {
  if (!is_loaded_) load();
  const bool has_new_hosts =
      set_if_new(shapes_basis_, facts_.fleet().edition()) && !shapes_.empty();
  if (facts_.now() < reviewed_until_ && !has_new_hosts) return;
  reviewed_until_ = Time::max();
  facts_.context.agenda.cancel(SettleDue::kBookings);
  std::erase_if(entries_, [this](const Entry& entry) {
    const Booking& booking = *entry.booking;
    const bool has_ended = booking.end && has_come(*booking.end);
    if (has_ended) facts_.context.emit(BookingEnded{booking.name, *booking.end});
    return has_ended;
  });
  std::map<state::Key, state::Booking> stored;
  for (Entry& entry : entries_) {
    const Booking& booking = *entry.booking;
    entry.is_open = opens(entry);
    stored[key_of(booking.name)] = {entry.choice.slices, entry.is_open};
  }
  workloads_.bookings = std::move(stored);
  quota_.set_booked(booked_chips());
  update_shapes();
}

void Bookings::update_shapes() {
  decltype(shapes_) shapes;
  for (const Entry& entry : entries_) {
    if (!entry.is_open) continue;
    const auto [known, added] = shapes.try_emplace({entry.team, entry.shape()});
    BookedShape& shape = known->second;
    shape.least_grace =
        std::min(added ? Duration::max() : shape.least_grace, least_grace_of(entry));
    shape.start = std::min(shape.start, entry.booking->start.value_or(Time()));
    const std::vector<const Slice*> slices = slices_for(facts_.fleet(), *entry.booking);
    for (const Slice* slice : slices) {
      if (added) shape.other_hosts.insert_range(slice->hosts | std::views::transform(&Host::id));
    }
    for (const Slice* slice : slices) {
      if (!std::ranges::contains(entry.choice.slices, slice->key)) continue;
      for (const Host* host : slice->hosts) shape.other_hosts.erase(host->id);
    }
    for (const Entry& other : entries_) {
      if (other.shape() != entry.shape() && other.booking->overlaps(*entry.booking))
        shape.rival_hosts.insert_range(other.choice.hosts);
    }
  }
  if (std::exchange(shapes_, shapes) != shapes) ++edition_;
}

// Another team's waiter may yet be given one of the slices, and then be a victim.
void Bookings::add_graces_of_waiters(Entry& entry) const {
  const Duration longest = facts_.config().max_grace_period;
  for (const Waiter* waiter : queue_.line()) {
    const GangGroup& group = waiter->group();
    if (quota_.team_of(group.id) != entry.team &&
        waiter->ask.wish.of(entry.booking->accelerator) > 0)
      entry.choice.graces.insert(
          std::min(longest, group.summary.active.front()->summary.lead->pod.grace_period));
  }
}

bool Bookings::choose_slices() {
  if (entries_.empty()) return false;
  const Fleet& fleet = facts_.fleet();
  const uint64_t basis = Digest()
                             .add(quota_.edition())
                             .add(fleet.edition())
                             .add(workloads_.hosts.edition())
                             .add(queue_.arrivals())
                             .add(entries_.size())
                             .add(facts_.cache.others_use_tpus() ? fleet.load_edition() : 0)
                             .value();
  if (std::exchange(choice_basis_, basis) == basis) return false;
  bool has_changed = false;
  std::vector<SliceWish> wishes;
  wishes.reserve(entries_.size());
  for (const Entry& entry : entries_) wishes.emplace_back(entry.booking, entry.choice.slices);
  std::vector<SliceChoice> choices = choose_booked_slices(workloads_, quota_, wishes);
  for (auto [entry, choice] : std::views::zip(entries_, choices)) {
    const SliceChoice before = std::exchange(entry.choice, std::move(choice));
    if (entry.booking->start > facts_.now()) add_graces_of_waiters(entry);
    has_changed |= entry.choice != before;
    const std::string& risk = entry.choice.risk;
    if (std::exchange(reported_risks_[entry.booking->name], risk) != risk)
      facts_.context.emit(BookingAtRisk{entry.booking->name, risk});
  }
  if (has_changed) reviewed_until_ = {};
  return has_changed;
}

const BookedShape* Bookings::find(const Team* team, const GangGroup& group,
                                  const Request& request) const {
  ChipCounts wish;
  wish.add_wishes(facts_.cache, request);
  const std::string shape = group.summary.started || wish.empty()
                                ? quota_.shape_of(group.id)
                                : booking_key(wish.all().front().name(), group.topology());
  const auto found = shapes_.find({team, shape});
  return found != shapes_.end() ? &found->second : nullptr;
}

}  // namespace slicepack::engine
