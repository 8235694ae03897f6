#include "placement/view.h"

namespace slicepack {

void View::add(const Host& host, const Resources& amount, const Footprint* pod) {
  OnHost& there = on_hosts_[host.id];
  there.amount += amount;
  if (pod == nullptr || pod->inert()) return;
  there.pods.push_back(pod);
  if (added_.empty() || !alike(added_.back().pod, pod)) added_.push_back({pod});
  added_.back().hosts.push_back(&host);
  ++added_count_;
}

std::span<const Footprint* const> View::added_on(const Host& host) const {
  const auto there = on_hosts_.find(host.id);
  if (there == on_hosts_.end()) return {};
  return there->second.pods;
}

Shelf View::shelf() const {
  if (!hides_loads()) return &Stock::free;
  const auto is_hold = [](OwnerId owner) { return owner.is<HoldId>(); };
  const bool only_loose = horizon_ != Horizon::kEmpty && !only_bound_ && !hides_by_id() &&
                          (ignored_ == nullptr || std::ranges::all_of(*ignored_, is_hold));
  return only_loose ? &Stock::loose : &Stock::all;
}

}  // namespace slicepack
