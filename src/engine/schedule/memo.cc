#include "engine/schedule/memo.h"

#include <algorithm>

#include "engine/core/changed_pods.h"
#include "engine/workloads/drafts.h"
#include "model/set_if_new.h"

namespace slicepack::engine {
namespace {

// Past so many changes, it is quicker to plan again than to look through them.
constexpr size_t kMostChanges = 256;
// A search that reached its step limit is expensive, so it waits before the next try.
constexpr Duration kSearchPause = std::chrono::seconds(10);

bool is_open(const Slice& slice) {
  const auto is_firm = [](const Load& load) {
    return load.takes_host() && !load.owner.is<HoldId>();
  };
  return slice.whole() && slice.firmly_taken_hosts == 0 &&
         std::ranges::none_of(slice.hosts, [&](const Host* host) {
           return host->taken && std::ranges::any_of(host->loads, is_firm);
         });
}

// Whether the pod may have changed what the members' affinity, spread or volume claims allow.
bool bears_on(const Catalog& catalog, const FootprintPtr& pod, const Request& request) {
  const ChangedPods changed{.pods = {pod}};
  const Rules* checked = nullptr;
  for (const GangRequest& gang : request.gangs) {
    for (const Want& want : gang.members) {
      if (want.footprint &&
          std::exchange(checked, &want.footprint->rules()) != &want.footprint->rules() &&
          changed.bear_on(catalog, want.footprint.get()))
        return true;
    }
  }
  return false;
}

}  // namespace

void Memo::add(Change change) {
  if (change.pod && !changes_.empty() && changes_.back().pod && change_count_ > seen_by_any_ &&
      alike(changes_.back().pod.get(), change.pod.get()))
    return;
  changes_.push_back(std::move(change));
  ++change_count_;
  if (changes_.size() > kMostChanges) changes_.pop_front();
}

uint64_t Memo::fresh_number() { return scrambled(++looks_); }

void Memo::look_at(const Slice& slice) {
  if (const auto known = open_slices_.extract(&slice)) open_sum_ -= known.mapped();
  if (is_open(slice)) open_sum_ += open_slices_[&slice] = fresh_number();
}

void Memo::catch_up() {
  const Fleet& fleet = facts_.fleet();
  if (!fleet.has_changed_hosts() && noted_.empty()) return;
  noted_.insert_range(facts_.ledger.loads.take_changed_hosts());
  const std::unordered_set<HostId> hosts = std::exchange(noted_, {});
  if (answers_.empty() || fleet_edition_ != fleet.edition()) fleet_edition_ = 0;
  if (answers_.empty()) return changes_.clear();

  std::unordered_set<const Slice*> slices;
  for (const HostId id : hosts) {
    add({id});
    const Host* host = fleet_edition_ != 0 ? fleet.find(id) : nullptr;
    if (host == nullptr) continue;
    for (const Host::Link link : host->links) {
      if (slices.insert(link.slice).second) look_at(*link.slice);
    }
  }
}

void Memo::find_open_slices() {
  const Fleet& fleet = facts_.fleet();
  if (!set_if_new(fleet_edition_, fleet.edition())) return;
  open_slices_.clear();
  open_sum_ = fresh_number();
  for (const auto& [shape, stock] : fleet.shapes()) {
    for (const Slice* slice : stock.loose) look_at(*slice);
  }
}

uint64_t Memo::digest_of_open_slices() {
  catch_up();
  find_open_slices();
  return Digest().add(open_sum_).add(open_slices_.empty() ? 0 : pod_changes_).value();
}

bool Memo::stands(const Question& question, const Entry& entry) const {
  const Fleet& fleet = facts_.fleet();
  // Any node may change the numbers in a reason.
  const bool has_new_nodes = entry.fleet_edition != fleet.edition();
  if (has_new_nodes && !entry.is_expensive) return false;
  if (entry.seen == change_count_) return true;
  const bool has_same_slices =
      question.reach == Reach::kOpenSlices && !has_new_nodes && entry.open_slices == open_sum_;
  if (has_same_slices && (!question.minds_company || open_slices_.empty())) return true;
  if (question.reach == Reach::kEverything || change_count_ - entry.seen > changes_.size())
    return false;

  const auto matters = [&](const Change& change) {
    if (change.pod)
      return question.minds_every_pod ||
             (question.minds_company && bears_on(fleet.catalog(), change.pod, *question.request));
    const Host* host = fleet.find(change.host);
    // A node that vanishes takes its pods with it, which may have barred its whole slice.
    return !has_same_slices &&
           (host == nullptr || !host->present || concerns(*question.request, *host));
  };
  return std::none_of(changes_.end() - static_cast<ptrdiff_t>(change_count_ - entry.seen),
                      changes_.end(), matters);
}

const Memo::Answer* Memo::find(const Question& question) {
  catch_up();
  const auto found = answers_.find(question.digest);
  if (found == answers_.end()) return nullptr;
  Entry& entry = found->second;
  entry.is_used = true;
  find_open_slices();
  if (!stands(question, entry)) return facts_.has_come(entry.stands_until) ? nullptr : &entry;
  entry.seen = seen_by_any_ = change_count_;
  entry.open_slices = open_sum_;
  entry.fleet_edition = fleet_edition_;
  return &entry;
}

void Memo::remember(const Question& question, Answer answer, bool is_expensive) {
  catch_up();
  find_open_slices();
  const bool is_undecided =
      answer.reason && std::holds_alternative<why::SearchLimit>(answer.reason->reason);
  seen_by_any_ = change_count_;
  answers_[question.digest] = {std::move(answer),
                               question.request,
                               change_count_,
                               open_sum_,
                               fleet_edition_,
                               is_undecided ? facts_.now() + kSearchPause : Time(),
                               is_expensive || is_undecided};
}

void Memo::sweep() {
  std::erase_if(answers_, [](auto& entry) { return !std::exchange(entry.second.is_used, false); });
}

void Memo::expire() {
  std::erase_if(answers_, [](const auto& entry) { return !entry.second.is_expensive; });
}

}  // namespace slicepack::engine
