#include "placement/rules/node_features.h"

#include <algorithm>

namespace slicepack::rules {

std::optional<Objection> check_node_features(const Fleet& fleet, const Footprint& pod,
                                             const Host& host) {
  for (const std::string& feature : pod.rules().node_features) {
    if (fleet.declares_features() && !std::ranges::contains(host.node.declared_features, feature))
      return Objection{Objection::Rule::kNodeFeature, feature};
  }
  return std::nullopt;
}

}  // namespace slicepack::rules
