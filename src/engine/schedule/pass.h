#pragma once

#include <functional>
#include <map>

#include "engine/schedule/turn_maker.h"

namespace slicepack::engine {

// One walk down the queue. Each group's turn is decided, and then applied.
//
// A turn sees the room that earlier groups have taken, and not what later waiters hold. So a pass
// that changes nothing has reached the final plan. A turn that frees room or changes the order ends
// the pass, and the next pass gives the groups ahead the first chance.
//
// Most of a long queue only waits for a slice to come free. While the conditions that those waiters
// share are as the last whole pass found them, a pass leaves them out.
class Pass {
 public:
  Pass(ScheduleParts& parts, const Gate& gate);

  // `deliver` hands out the events of one turn before the next. Returns whether anything changed.
  bool run(const std::function<void()>& deliver);
  // The first group whose turn would change something, were it decided afresh; or null.
  [[nodiscard]] const GangGroup* find_unsettled();

 private:
  using Entry = Line::Entry;

  [[nodiscard]] bool would_overtake(const Entry& entry, const Turn& turn,
                                    const Verdict& verdict) const;
  void note_unserved(const Entry& entry, const Turn& turn);
  Change serve(const Entry& entry);
  void report(const Entry& entry, const Turn& turn, WaitReasonPtr reason) const;

  ScheduleParts& parts_;
  const Facts& facts_;
  Line line_;
  TurnMaker turns_;
  // Some of the waiters that are put off, or that cannot keep room until their dry run is answered.
  std::map<const Entry*, RequestPtr> unserved_;
  bool has_held_back_ = false;  // Some group has left room to a waiter in unserved_.
};

}  // namespace slicepack::engine
