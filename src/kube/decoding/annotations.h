#pragma once

#include <string_view>

#include "model/keys.h"

namespace slicepack {

// Marks a static pod.
inline constexpr std::string_view kMirrorAnnotation = "kubernetes.io/config.mirror";

// Whether decode_pod or decode_node looks at this annotation.
inline bool reads_annotation(std::string_view key) {
  return keys::is_relevant_annotation(key) || key == kMirrorAnnotation ||
         key == keys::kScaleDownDisabled || key == keys::kTerminationTime;
}

}  // namespace slicepack
