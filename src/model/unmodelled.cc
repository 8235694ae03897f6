#include "model/unmodelled.h"

namespace slicepack {

std::string_view Unmodelled::code() const {
  switch (cause) {
    case Cause::kUnknownField:
      return "unknown_field";
    case Cause::kUnknownOperator:
      return "unknown_operator";
    case Cause::kResourceClaims:
      return "resource_claims";
    case Cause::kSchedulingGroup:
      return "scheduling_group";
    case Cause::kNodeFeatures:
      return "node_features";
    case Cause::kVolumeType:
      return "volume_type";
    case Cause::kUnboundClaim:
      return "unbound_claim";
    case Cause::kNamespaceSelector:
      return "namespace_selector";
    case Cause::kNotWatched:
      return "not_watched";
  }
  return {};
}

}  // namespace slicepack
