#pragma once

#include <optional>

#include "placement/objection.h"
#include "placement/view.h"

// Two pods on one node may not use the same host port.
namespace slicepack::rules {

// The first port of `pod` that `other` uses too, or null.
const HostPort* clashing_port(const Footprint& pod, const Footprint& other);

Objection port_objection(const HostPort& port, std::string pod);

std::optional<Objection> check_host_ports(const View& view, const Footprint& pod, const Host& host);

}  // namespace slicepack::rules
