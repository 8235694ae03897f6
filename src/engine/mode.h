#pragma once

namespace slicepack {

// Only kActive admits anything. Leaving it drops unstarted reservations and fails waiting binds.
enum class Mode {
  kSyncing,  // The caches are being filled, or filled again.
  kActive,
  kStale,     // The API server is out of reach. Bindings that have begun are still retried.
  kStandby,   // Another replica leads. No write is asked for.
  kStopping,  // Bindings that have begun are finished.
};

}  // namespace slicepack
