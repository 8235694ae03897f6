#include "engine/ledger/slot_rules.h"

#include "placement/rules/waves.h"

namespace slicepack::engine {
namespace {

View bound_pods_of(const Fleet& fleet) {
  View view(fleet);
  view.show_only_bound_pods();
  return view;
}

}  // namespace

std::optional<SlotBreach> find_breach(const Fleet& fleet, std::span<const Slot* const> slots,
                                      Scrutiny scrutiny) {
  std::vector<const Footprint*> pods;
  std::vector<const Host*> hosts;
  for (const Slot* slot : slots) {
    pods.push_back(slot->footprint.get());
    hosts.push_back(fleet.find(slot->host));
  }
  if (!rules::Peers::needed(pods)) return std::nullopt;
  const View view = bound_pods_of(fleet);
  rules::Peers peers(view, std::move(pods));
  auto breach = scrutiny == Scrutiny::kEveryRule ? rules::find_breach(peers, hosts)
                                                 : rules::find_conflict(peers, hosts);
  if (!breach) return std::nullopt;
  return SlotBreach{slots[breach->member], std::move(breach->objection)};
}

void mark_barred_slots(const Fleet& fleet, std::span<Slot> slots) {
  std::vector<const Footprint*> pods;
  pods.reserve(slots.size());
  for (const Slot& slot : slots) pods.push_back(slot.footprint.get());
  if (!rules::Peers::needed(pods)) return;
  const View view = bound_pods_of(fleet);
  rules::Peers peers(view, std::move(pods));
  for (int m = 0; m < std::ssize(slots); ++m) {
    const Host& host = *fleet.find(slots[m].host);
    if (peers.any_conflict(m, host)) {
      slots[m].draining = true;
    } else {
      peers.place(m, host);
    }
  }
}

}  // namespace slicepack::engine
