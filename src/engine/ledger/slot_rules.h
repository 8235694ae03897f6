#pragma once

#include <optional>
#include <span>

#include "engine/ledger/reservation.h"
#include "placement/objection.h"

// kube-scheduler's rules for members in their slots, judged against the pods that are bound now.
// Other groups' reservations do not count: whichever group is bound second is checked against the
// first.
namespace slicepack::engine {

enum class Scrutiny {
  kEveryRule,  // For all the slots of a group that has not started.
  kConflicts,  // Without affinity and spread, which hold only for the whole group.
};

struct SlotBreach {
  const Slot* slot = nullptr;
  Objection objection;
};

std::optional<SlotBreach> find_breach(const Fleet& fleet, std::span<const Slot* const> slots,
                                      Scrutiny scrutiny);

// Marks as draining each slot that a bound pod, or its attached volume, still bars.
void mark_barred_slots(const Fleet& fleet, std::span<Slot> slots);

}  // namespace slicepack::engine
