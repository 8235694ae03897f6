#include "engine/core/context.h"

namespace slicepack::engine {

why::Inactive Context::why_inactive() const {
  switch (mode_) {
    case Mode::kStale:
      return {"the API server is out of reach"};
    case Mode::kStandby:
      return {"another replica leads"};
    case Mode::kStopping:
      return {"it shuts down"};
    case Mode::kSyncing:
    case Mode::kActive:
      break;
  }
  return {"its caches are not synced"};
}

void Context::publish(Event event) { events_.push_back(std::move(event)); }

void Context::emit(Effect effect) { effects_.push_back(std::move(effect)); }

}  // namespace slicepack::engine
