#pragma once

#include <cstdint>

#include "model/config.h"
#include "model/node.h"
#include "model/resources.h"

// The formulas of docs/configuration.md. Sets of scarce resources are bits, by their position in
// Scoring::scarce.
namespace slicepack {

inline constexpr int kMaxScore = 10;

// What the node has: allocatable, or promised by GKE's accelerator label.
uint32_t scarce_on(const Scoring& scoring, const Node& node);
uint32_t scarce_in(const Scoring& scoring, const Resources& request);

// From 0 to 1, given the scarce resources that the node has and the pod does not request.
double avoidance(const Scoring& scoring, uint32_t unused);

// From 0 to 1. A request that does not fit scores 0.
double fit(const Scoring& scoring, const Resources& request, const Resources& allocatable,
           const Resources& free);

int score(const Scoring& scoring, double avoidance, double fit);

// How many pods with this request fit in `free`. Those that request no scarce resource must also
// leave reservePerUnit for each idle unit.
int64_t room_for(const Scoring& scoring, const Resources& request, const Resources& free);

}  // namespace slicepack
