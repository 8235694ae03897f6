#include "kube/state/health.h"

#include <algorithm>
#include <utility>

#include "kube/log.h"

namespace slicepack::state {
namespace {

struct Wording {
  std::string_view name;
  std::string_view warning;
};

constexpr std::array<Wording, kProblems.size()> kWordings{{
    {"missing", "the stored state is missing, and is written again"},
    {"damaged", "the stored state is damaged, and is replaced"},
    {"unread", "the stored state could not be read in time, so this leader starts without it"},
    {"newer", "the stored state is from a newer release, so it is neither used nor replaced"},
    {"forbidden", "storing state is forbidden, so a restart will lose history"},
    {"failing", "the state cannot be stored for now"},
    {"too_large", "the state is too large, so only part of it is stored"},
    {"not_archived", "past days of usage cannot be archived, so they stay in the state for now"},
}};

constexpr Clock::time_point kWhileItLasts = Clock::time_point::max();

}  // namespace

std::string_view name_of(Problem problem) { return kWordings.at(std::to_underlying(problem)).name; }

void Health::raise(Problem problem, std::string_view detail, Clock::time_point now) {
  const size_t index = std::to_underlying(problem);
  const auto until = problem <= Problem::kUnread ? now + kLossShownFor : kWhileItLasts;
  if (std::exchange(shown_until_.at(index), until) == kWhileItLasts) return;
  log::warning(kWordings.at(index).warning,
               {{"configmap", config_map_}, {"cause", name_of(problem)}, {"error", detail}});
}

void Health::clear(Problem problem) {
  if (std::exchange(shown_until_.at(std::to_underlying(problem)), {}) != kWhileItLasts) return;
  log::info("a problem with the stored state has ended",
            {{"configmap", config_map_}, {"cause", name_of(problem)}});
}

void Health::stand_by() {
  std::ranges::replace(shown_until_, kWhileItLasts, Clock::time_point());
  stored_bytes_ = 0;
}

bool Health::has(Problem problem, Clock::time_point now) const {
  return now < shown_until_.at(std::to_underlying(problem));
}

}  // namespace slicepack::state
