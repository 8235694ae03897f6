#pragma once

#include <span>
#include <string>

#include "engine/calls.h"
#include "placement/host.h"

// Filter replies that treat all offered nodes alike.
namespace slicepack::engine {

// kube-scheduler looks for at least this many feasible nodes, so a shorter list has all of them.
inline constexpr size_t kSmallestSample = 100;

FilterResult reject_all(size_t offered, std::string_view code, const std::string& text);
// The reply allows nothing if the host was not offered.
FilterResult allow_only(const Host& host, std::span<const std::string> offered);

}  // namespace slicepack::engine
