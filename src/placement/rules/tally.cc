#include "placement/rules/tally.h"

#include <algorithm>
#include <climits>
#include <utility>

namespace slicepack::rules {

Tally::Tally(std::shared_ptr<const Tally> base)
    : base_(std::move(base)), occupied_(base_->occupied_), total_(base_->total_) {}

void Tally::add(std::string_view domain, int change) {
  const auto file_under = [this](int count, int domains) {
    if (count <= 0) return;
    occupied_ += domains;
    int& filed = domains_with_[count];
    filed += domains;
    if (filed == 0) domains_with_.erase(count);
  };
  const int in_base = base_ ? base_->in(domain) : 0;
  const auto own = counts_.try_emplace(domain, in_base).first;
  file_under(own->second, -1);
  own->second += change;
  file_under(own->second, +1);
  if (own->second == in_base) counts_.erase(own);
  total_ += change;
}

int Tally::in(std::string_view domain) const {
  if (const auto own = counts_.find(domain); own != counts_.end()) return own->second;
  return base_ ? base_->in(domain) : 0;
}

int Tally::least(size_t domains) const {
  if (occupied_ == 0 || occupied_ < domains) return 0;
  const auto gained =
      std::ranges::find_if(domains_with_, [](const auto& each) { return each.second > 0; });
  const int lowest_gained = gained != domains_with_.end() ? gained->first : INT_MAX;
  if (!base_) return lowest_gained;
  for (const auto& [count, in_base] : base_->domains_with_) {
    const auto own = domains_with_.find(count);
    if (own == domains_with_.end() || in_base + own->second > 0)
      return std::min(count, lowest_gained);
  }
  return lowest_gained;
}

}  // namespace slicepack::rules
