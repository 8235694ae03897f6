#include "placement/rules/host_ports.h"

#include <fmt/format.h>

#include "placement/rules/residents.h"

namespace slicepack::rules {
namespace {

bool uses(const Footprint& pod, const HostPort& wanted) {
  for (const HostPort& used : pod.rules().host_ports) {
    if (used.port == wanted.port && used.protocol == wanted.protocol &&
        (used.ip.empty() || wanted.ip.empty() || used.ip == wanted.ip)) {
      return true;
    }
  }
  return false;
}

}  // namespace

const HostPort* clashing_port(const Footprint& pod, const Footprint& other) {
  for (const HostPort& port : pod.rules().host_ports) {
    if (uses(other, port)) return &port;
  }
  return nullptr;
}

Objection port_objection(const HostPort& port, std::string pod) {
  return {Objection::Rule::kHostPort, fmt::format("{}/{}", port.port, port.protocol),
          std::move(pod)};
}

std::optional<Objection> check_host_ports(const View& view, const Footprint& pod,
                                          const Host& host) {
  for (const HostPort& port : pod.rules().host_ports) {
    Culprit culprit;
    for_each_on(view, host, [&](const Resident& resident) {
      if (uses(*resident.pod, port)) culprit.consider(resident);
    });
    if (culprit) return port_objection(port, culprit.name());
  }
  return std::nullopt;
}

}  // namespace slicepack::rules
