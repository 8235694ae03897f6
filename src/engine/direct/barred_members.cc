#include "engine/direct/barred_members.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "placement/rules/peers.h"

namespace slicepack::engine {

Pods take_out_barred(const Fleet& fleet, const Reservations& reservations, Pods& members) {
  const auto minds_company = [](const PodRecord* member) {
    return !member->footprint->rules().affinity.empty() ||
           !member->footprint->rules().spread.empty();
  };
  if (std::ranges::none_of(members, minds_company)) return {};
  std::vector<const Footprint*> pods;
  for (const PodRecord* member : members) pods.push_back(member->footprint.get());
  View view(fleet);
  view.show_only_bound_pods();
  rules::Peers peers(view, std::move(pods));
  const auto comes = [&](int m) {
    const Host& host = *fleet.find(reservations.slot_of(*members[m])->host);
    if (peers.regardless(m, host) || peers.out_of_wave(m, host)) return false;
    peers.place(m, host);
    return true;
  };
  std::vector<int> waiting(members.size());
  std::ranges::iota(waiting, 0);
  while (std::erase_if(waiting, comes) > 0) {
  }
  Pods barred;
  for (const int m : waiting) barred.push_back(std::exchange(members[m], nullptr));
  std::erase(members, nullptr);
  return barred;
}

}  // namespace slicepack::engine
