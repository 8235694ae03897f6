#include "report/inquiries.h"

#include <algorithm>
#include <set>
#include <utility>

#include "report/notice.h"
#include "report/round_robin.h"

namespace slicepack {
namespace {

constexpr Duration kFirstInquiryPause = std::chrono::seconds(1);
constexpr Duration kLongestInquiryPause = std::chrono::minutes(1);

}  // namespace

std::vector<Inquiries::Inquiry> Inquiries::review(const std::vector<StatusSummary>& gangs,
                                                  Time now) {
  std::map<std::string, Entry> kept;
  std::set<std::string> sets;
  std::set<const StatusSummary*> speakers;
  std::vector<DueGang> due;
  for (const StatusSummary& gang : gangs) {
    const GangStatus& status = gang.status;
    if (!gang.first.controller || (!is_waiter(status.state) && !gang.lacks_pods())) continue;
    const bool speaks = status.set.empty() || sets.insert(status.ns + "/" + status.set).second;
    if (speaks) speakers.insert(&gang);
    Entry& entry = kept[gang.first.ref.uid] = entries_[gang.first.ref.uid];
    if (std::exchange(entry.present, status.present) != status.present) {
      entry.pause = kFirstInquiryPause;
      entry.next = now + entry.pause;
    }
    const bool may_have_deadline = speaks && !entry.asked && gang.first.controller->kind == "Job";
    if (entry.next <= now && (may_have_deadline || gang.lacks_pods())) {
      due.push_back({&gang, entry.next});
    }
  }
  entries_ = std::move(kept);

  std::vector<Inquiry> inquiries;
  for (const StatusSummary* gang : round_robin(std::move(due), kPerReview)) {
    Entry& entry = entries_.at(gang->first.ref.uid);
    entry.pause = std::min(2 * entry.pause, kLongestInquiryPause);
    entry.next = now + entry.pause;
    inquiries.push_back({gang, !std::exchange(entry.asked, true) && speakers.contains(gang)});
  }
  return inquiries;
}

}  // namespace slicepack
