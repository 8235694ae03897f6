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
// and evict as any waiter does. So its slices are in use until its team needs them. It opens ahead
// of its start by the longest grace period that may be in its way.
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
  // Before each pass. Tells the quota what is booked now.
  void review_times();
  // Once the quota has been counted. Returns whether that has changed anything.
  bool choose_slices();

  // Those that have not ended: the standing ones, and then by start.
  [[nodiscard]] const std::vector<Entry>& all() const { return entries_; }
  // For a group whose request is booked.
  [[nodiscard]] const BookedShape* find(const Team* team, const GangGroup& group,
                                        const Request& request) const;
  // Changes whenever that may.
  [[nodiscard]] uint64_t edition() const { return edition_; }
  // Whether another team's booking has one of its slices before it.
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
