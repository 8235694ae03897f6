#include "engine/workloads/drafts.h"

#include "placement/forming.h"
#include "placement/slice_choice.h"

namespace slicepack::engine {

namespace {

bool has_final_room(const Facts& facts, const Gang& gang) {
  const Reservation* reservation = facts.ledger.reservations.of(gang.id);
  return reservation != nullptr && !reservation->provisional;
}

bool can_be_planned(const Gang* gang) {
  const GangSummary& summary = gang->summary;
  return summary.spec.size > 0 && !summary.evicting && !summary.disagreement && summary.lead->need;
}

// A started group gets room for pods that do not exist only through a member that is an anchor.
bool wants_room(const Facts& facts, const Gang& gang) {
  return can_be_planned(&gang) && !has_final_room(facts, gang) &&
         (!gang.summary.unbound.empty() ||
          (gang.summary.missing > 0 && is_anchored(facts.fleet(), gang)));
}

// A gang gives up its slice once all its nodes there have vanished. It then returns only as a new
// gang would come: to a slice that is whole, and that no gang of its own set has taken.
bool is_shut_out(const Facts& facts, const Gang& gang, const Slice& home) {
  if (!facts.ledger.exclusives.of(gang.id).empty()) return false;
  if (!home.whole()) return true;
  const auto is_home = [&home](LoadRef exclusive) {
    return std::ranges::contains(home.hosts, exclusive.host, &Host::id);
  };
  const auto keeps_it = [&](const Reservation& other) {
    return other.gang != gang.id && !other.provisional &&
           std::ranges::any_of(other.exclusives, is_home);
  };
  return std::ranges::any_of(facts.ledger.reservations.of(gang.group->id), keeps_it) ||
         std::ranges::any_of(gang.group->gangs, [&](const Gang* sibling) {
           return std::ranges::any_of(facts.ledger.exclusives.of(sibling->id), is_home);
         });
}

// The gangs that do not exist yet, and need room.
std::vector<Vacancy> gangs_to_come(const Facts& facts, const GangGroup& group) {
  const GroupSummary& summary = group.summary;
  const auto anchored = [&](const Gang* gang) { return is_anchored(facts.fleet(), *gang); };
  if (summary.gangs_missing == 0 || facts.ledger.reservations.has_given_up_vacancies(group.id) ||
      std::ranges::none_of(summary.active, can_be_planned) ||
      (summary.started && std::ranges::none_of(summary.active, anchored)))
    return {};
  std::vector<Vacancy> to_come = summary.vacancies;
  for (Vacancy& vacancy : to_come) {
    for (const Reservation& each : facts.ledger.reservations.of(group.id))
      vacancy.gangs -= !each.gang && !each.provisional && vacancy.is_for(each.spec) ? 1 : 0;
  }
  std::erase_if(to_come, [](const Vacancy& vacancy) { return vacancy.gangs <= 0; });
  return to_come;
}

// An existing gang is a better model than the template, as its pods show what admission controllers
// have added.
Draft draft_for(const Facts& facts, const GangGroup& group, const Vacancy& vacancy) {
  const auto model = std::ranges::find_if(group.summary.active, [&](const Gang* gang) {
    return can_be_planned(gang) && vacancy.is_for(gang->summary.spec);
  });
  Draft draft = model != group.summary.active.end()
                    ? draft_like(facts.cache, **model)
                    : draft_from_template(facts.cache, *vacancy.role);
  for (int done = 0; done < vacancy.pods_done && draft.members.size() > 1; ++done) {
    draft.members.pop_back();
    draft.request.members.pop_back();
  }
  return draft;
}

}  // namespace

std::vector<Draft> drafts_of(const Facts& facts, const GangGroup& group) {
  std::vector<Draft> drafts;
  for (const Gang* gang : group.summary.active) {
    if (!wants_room(facts, *gang)) continue;
    const Slice*& home = drafts.emplace_back(draft_rest(facts.cache, *gang)).request.home;
    if (home != nullptr && is_shut_out(facts, *gang, *home)) home = nullptr;
  }
  for (const Vacancy& vacancy : gangs_to_come(facts, group))
    drafts.insert(drafts.end(), vacancy.gangs, draft_for(facts, group, vacancy));
  return drafts;
}

bool lacks_room(const Facts& facts, const GangGroup& group) {
  return !gangs_to_come(facts, group).empty() ||
         std::ranges::contains(facts.ledger.reservations.of(group.id), true,
                               &Reservation::provisional) ||
         std::ranges::any_of(group.summary.active,
                             [&](const Gang* gang) { return wants_room(facts, *gang); });
}

Request request_of(const Facts& facts, const Workload& workload, std::span<const Draft> drafts) {
  const GangGroup& group = *workload.group;
  Request request;
  request.gangs.reserve(drafts.size());
  for (const Draft& draft : drafts) {
    request.gangs.push_back(draft.request);
    request.gangs.back().avoided_slices = workload.avoided_slices;
  }
  if (group.summary.started) request.owner = group.id;
  const auto stay_near = [&](const std::vector<LoadRef>& exclusives) {
    if (!exclusives.empty()) request.near.push_back(facts.fleet().find(exclusives[0].host));
  };
  if (const auto first = workload.elastic.first) {
    for (const Gang* gang : facts.gangs.find(*first)->gangs)
      stay_near(facts.ledger.exclusives.of(gang->id));
  }
  if (!group.is_set || !group.summary.started) return request;
  for (const Gang* gang : group.summary.active) stay_near(facts.ledger.exclusives.of(gang->id));
  for (const Reservation& reservation : facts.ledger.reservations.of(group.id)) {
    if (!reservation.provisional) stay_near(reservation.exclusives);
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
    if (gang.home != nullptr && std::ranges::contains(host.links, gang.home, &Host::Link::slice))
      return true;
    for (size_t option = 0; option < options; ++option) {
      // A member may select only its own host of a partition, but the gang takes them all.
      const auto is_selected = [&](const Host* in) { return could_form_with(gang, option, *in); };
      if (!host.partitions.empty() &&
          std::ranges::any_of(host.partitions.back().partition->hosts, is_selected))
        return true;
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
