#include "placement/rules/check.h"

#include <algorithm>

#include "placement/rules/attach_limits.h"
#include "placement/rules/claims.h"
#include "placement/rules/host_ports.h"
#include "placement/rules/node_features.h"

namespace slicepack::rules {

std::optional<Objection> check_anywhere(const View& view, const Footprint& pod) {
  if (view.leniency() != Leniency::kHopeful) {
    if (auto objection = check_claims(view.fleet().catalog(), pod)) return objection;
  }
  return check_single_pod_claims(view, pod);
}

Check::Check(const View& view, const Footprint& pod)
    : view_(view),
      pod_(pod),
      anywhere_(check_anywhere(view, pod)),
      volumes_(view.fleet().catalog(), pod),
      anti_affinity_(view, pod),
      affinity_(view, pod),
      spread_(view, pod) {}

std::optional<Objection> Check::shared_conflict_on(const Host& host) {
  if (auto objection = check_node_features(view_.fleet(), pod_, host)) return objection;
  if (auto objection = volumes_.check(host)) return objection;
  if (auto objection = check_host_ports(view_, pod_, host)) return objection;
  return anti_affinity_.check(host);
}

std::optional<Objection> Check::conflict_on(const Host& host) {
  if (anywhere_) return anywhere_;
  if (auto objection = shared_conflict_on(host)) return objection;
  return check_attach_limits(view_, pod_, host);
}

std::optional<Objection> Check::on(const Host& host) {
  if (auto objection = conflict_on(host)) return objection;
  if (auto objection = affinity_.check(host)) return objection;
  return spread_.check(host);
}

HostId Check::next_candidate(const Host& host) const {
  return std::max(affinity_.next_candidate(host), spread_.next_candidate(host));
}

}  // namespace slicepack::rules
