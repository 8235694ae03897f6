#include "model/pod.h"

#include <algorithm>

#include "model/text.h"

namespace slicepack {
namespace {

// Comparisons take only the canonical spelling: no plus sign, and no leading zero.
std::optional<int64_t> canonical_integer(const std::string& text) {
  const auto number = parse_integer(text);
  return number && std::to_string(*number) == text ? number : std::nullopt;
}

}  // namespace

bool Toleration::tolerates(const Taint& taint) const {
  if ((!effect.empty() && effect != taint.effect) || (!key.empty() && key != taint.key)) {
    return false;
  }
  if (comparison == Comparison::kNone) return any_value || value == taint.value;
  const auto bound = canonical_integer(value);
  const auto actual = canonical_integer(taint.value);
  if (!bound || !actual) return false;
  return comparison == Comparison::kGt ? *actual > *bound : *actual < *bound;
}

void Pod::tolerate_extended_resources() {
  requests.for_each([this](std::string_view name, int64_t /*amount*/) {
    if (!name.contains('/') || name.contains("kubernetes.io/")) return;
    Toleration toleration{.key = std::string(name), .effect = "NoSchedule", .any_value = true};
    if (!std::ranges::contains(tolerations, toleration))
      tolerations.push_back(std::move(toleration));
  });
}

}  // namespace slicepack
