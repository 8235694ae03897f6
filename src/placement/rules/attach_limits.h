#pragma once

#include <optional>
#include <span>

#include "placement/objection.h"
#include "placement/view.h"

// A node's CSINode says how many volumes each driver can attach there. A volume that several pods
// mount counts once, and an inline CSI volume does not count.
namespace slicepack::rules {

// How many volumes of the pod might count.
inline size_t volume_count(const Footprint& pod) {
  return pod.rules().claims.size() + pod.rules().inline_disks.size();
}

// False if the node surely has room for that many more volumes, whatever their drivers.
bool is_near_attach_limit(const View& view, const Host& host, size_t more);

// `beside` are further pods that are planned for the node.
std::optional<Objection> check_attach_limits(const View& view, const Footprint& pod,
                                             const Host& host,
                                             std::span<const Footprint* const> beside = {});

}  // namespace slicepack::rules
