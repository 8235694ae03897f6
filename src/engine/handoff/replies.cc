#include "engine/handoff/replies.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/effects.h"
#include "placement/reason.h"

namespace slicepack::engine {

FilterResult reject_all(size_t offered, std::string_view code, const std::string& text) {
  FilterResult result{.code = std::string(code)};
  const size_t listed = offered < kSmallestSample ? offered : 1;
  result.rejected.reserve(listed);
  for (size_t i = 0; i < listed; ++i) {
    result.rejected.push_back({i, fmt::format("{}{}", kMessagePrefix, text)});
  }
  return result;
}

FilterResult allow_only(const Host& host, std::span<const std::string> offered) {
  const auto at = static_cast<size_t>(std::ranges::find(offered, host.name()) - offered.begin());
  FilterResult result =
      reject_all(offered.size(), "planned", describe(why::Planned{host.name()}, Detail::kStable));
  std::erase_if(result.rejected, [at](const Rejection& rejection) { return rejection.node == at; });
  if (at < offered.size()) result.allowed = {at};
  return result;
}

}  // namespace slicepack::engine
