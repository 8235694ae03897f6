#include "engine/policy/drafts.h"

#include "placement/forming.h"
#include "placement/slice_choice.h"

namespace slicepack::engine {

bool Drafts::wants_room(const Gang& gang) const {
  return !gang.summary.unbound.empty() ||
         (gang.summary.missing > 0 && is_anchored(rooms_.fleet(), gang));
}

bool Drafts::wants_room_for_more_gangs(const GangGroup& group) const {
  return !group.summary.started ||
         std::ranges::any_of(group.summary.active, [this](const Gang* gang) {
           return is_anchored(rooms_.fleet(), *gang);
         });
}

std::vector<Draft> Drafts::of(const GangGroup& group) const {
  const Reservations& reservations = rooms_.ledger.reservations;
  std::vector<Draft> drafts;
  const Gang* model = nullptr;
  for (const Gang* gang : group.summary.active) {
    const GangSummary& summary = gang->summary;
    if (summary.spec.size == 0 || summary.evicting || summary.disagreement || !summary.lead->need) {
      continue;
    }
    if (model == nullptr) model = gang;
    if (reservations.of(gang->id) == nullptr && wants_room(*gang)) {
      drafts.push_back(draft_rest(rooms_.cache, *gang));
    }
  }
  const int to_come = group.summary.gangs_missing - reservations.spare(group.id);
  if (model != nullptr && to_come > 0 && wants_room_for_more_gangs(group)) {
    drafts.insert(drafts.end(), to_come, draft_like(rooms_.cache, *model));
  }
  return drafts;
}

Request Drafts::request(const GangGroup& group, const std::vector<Draft>& drafts) const {
  Request request;
  request.gangs.reserve(drafts.size());
  for (const Draft& draft : drafts) {
    request.gangs.push_back(draft.request);
    request.gangs.back().avoided_slices = backoffs_.of(group.id).avoided_slices;
  }
  if (!group.summary.started) return request;
  request.owner = group.id;
  if (!group.is_set) return request;
  const auto stay_near = [&](const std::vector<LoadRef>& claims) {
    if (!claims.empty()) request.near.push_back(rooms_.fleet().find(claims[0].host));
  };
  for (const Gang* gang : group.summary.active) stay_near(rooms_.ledger.claims.of(gang->id));
  for (const Reservation& reservation : rooms_.ledger.reservations.of(group.id)) {
    stay_near(reservation.claims);
  }
  return request;
}

bool wants_only_slices(const Request& request) {
  return std::ranges::all_of(request.gangs, [](const GangRequest& gang) {
    return gang.slice && std::ranges::none_of(gang.members, &Want::outside);
  });
}

bool concerns(const Request& request, const Host& host) {
  const GangRequest* last = nullptr;
  const size_t options = request.options();
  for (const GangRequest& gang : request.gangs) {
    if (last != nullptr && *last == gang) continue;
    last = &gang;
    for (size_t option = 0; option < options; ++option) {
      if (!host.partitions.empty() && could_form_with(gang, option, host)) return true;
      for (const Host::Link link : host.links) {
        if (gang.slice && gang.slice->accepts(Shape::of(*link.slice)) &&
            selects(gang, option, *link.slice)) {
          return true;
        }
      }
      const Need* checked = nullptr;
      for (const Want& want : gang.members) {
        if ((gang.slice && !want.outside) || want.need.get() == checked) continue;
        checked = want.need.get();
        if (obstacle(host, *checked, option) == Obstacle::kNone) return true;
      }
    }
  }
  return false;
}

}  // namespace slicepack::engine
