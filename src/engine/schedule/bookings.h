#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "engine/schedule/booked_slices.h"
#include "engine/schedule/queue.h"

namespace slicepack::engine {

// Opens and closes the bookings, and chooses their slices.
//
// A booking keeps no room. While it is open, its team's gangs of that shape are in the top tier,
// and evict as any waiter does. So its slices are in use until its team needs them. A booking opens
// ahead of its start by the longest grace period that may be in its way.
class Bookings {
 public:
  struct Entry {
    const Booking* booking = nullptr;
    const Team* team = nullptr;
    SliceChoice choice;
    bool is_open = false;

    [[nodiscard]] std::string shape() const {
      return booking_key(booking->accelerator, booking->topology);
    }
  };

  Bookings(Workloads& workloads, Quota& quota, const Queue& queue)
      : facts_(workloads.facts), workloads_(workloads), quota_(quota), queue_(queue) {}

  // The settings, or what is stored, have changed.
  void reset();
  // Call before each pass. Tells the quota what is booked now.
  void review_times();
  // Call once the quota has been counted. Returns whether any choice has changed.
  bool choose_slices();

  // The bookings that have not ended: the standing ones first, and then by start.
  [[nodiscard]] const std::vector<Entry>& all() const { return entries_; }
  // The team's open bookings of the shape that the group asks for, or null.
  [[nodiscard]] const BookedShape* find(const Team* team, const GangGroup& group,
                                        const Request& request) const;
  // Changes whenever the result of find() may.
  [[nodiscard]] uint64_t edition() const { return edition_; }
  // Whether an earlier booking of another team has one of this booking's slices.
  [[nodiscard]] bool follows_rival(const Entry& entry) const;

 private:
  void load();
  [[nodiscard]] bool has_come(Time time);
  [[nodiscard]] bool opens(const Entry& entry);
  [[nodiscard]] std::map<const Team*, Chips> booked_chips() const;
  [[nodiscard]] Duration least_grace_of(const Entry& entry);
  void add_graces_of_waiters(Entry& entry) const;
  void update_shapes();

  const Facts& facts_;
  Workloads& workloads_;
  Quota& quota_;
  const Queue& queue_;
  std::vector<Entry> entries_;
  std::map<std::pair<const Team*, std::string>, BookedShape> shapes_;
  std::map<std::string, std::string> reported_risks_;
  bool is_loaded_ = false;
  Time reviewed_until_;        // Nothing opens or closes before then.
  uint64_t shapes_basis_ = 0;  // The fleet's edition.
  uint64_t choice_basis_ = 0;  // A digest of all that the choice rests on.
  uint64_t edition_ = 0;
};

}  // namespace slicepack::engine
