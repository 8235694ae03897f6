#include "cli/usage_source.h"

#include <algorithm>

#include "engine/accounts.h"
#include "kube/state/archive.h"

namespace slicepack {

std::expected<UsageReport, std::string> read_usage(Client& client, const state::Location& state,
                                                   const state::Usage& accounts, Time since,
                                                   Time until, Time now) {
  const auto call = [&client](const ApiRequest& request) { return client.read(request); };
  return state::read_days(call, state, engine::days_until(accounts, now), since,
                          std::min(until, now))
      .transform([&](const auto& days) { return add_up(days, since, until, now); });
}

}  // namespace slicepack
