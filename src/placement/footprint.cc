#include "placement/footprint.h"

namespace slicepack {

bool Rules::equals_but_for_claims(const Rules& other) const {
  return host_ports == other.host_ports && affinity == other.affinity &&
         anti_affinity == other.anti_affinity && spread == other.spread &&
         node_features == other.node_features && node_selector == other.node_selector &&
         tolerations == other.tolerations;
}

bool Footprint::matches(const PodSelector& selector) const {
  if (anonymous_) return false;
  for (const Requirement& requirement : selector) {
    std::optional<std::string_view> value;
    for (const Link& link : labels()) {
      if (link.tag->key->name == requirement.key) value = link.tag->value;
    }
    if (!holds(requirement, value)) return false;
  }
  return true;
}

const Rules& Footprint::rules() const {
  static const Rules kNone;
  return rules_ ? *rules_ : kNone;
}

bool Footprint::looks_like(const Footprint& other) const {
  if (tags_.front().tag != other.tags_.front().tag || anonymous_ != other.anonymous_) return false;
  const auto next_read = [](std::span<const Link>& links) -> const Tag* {
    while (!links.empty()) {
      const Tag* tag = links.front().tag;
      links = links.subspan(1);
      if (tag->is_read()) return tag;
    }
    return nullptr;
  };
  std::span<const Link> ours = labels();
  std::span<const Link> theirs = other.labels();
  while (true) {
    const Tag* a = next_read(ours);
    const Tag* b = next_read(theirs);
    if (a == nullptr || b == nullptr) return a == b;
    if (a != b && (a->key != b->key || a->named > 0 || b->named > 0)) return false;
  }
}

bool alike(const Footprint* a, const Footprint* b) {
  if (a == b) return true;
  const bool a_inert = a == nullptr || a->inert();
  const bool b_inert = b == nullptr || b->inert();
  if (a_inert || b_inert) return a_inert == b_inert;
  return &a->rules() == &b->rules() && a->looks_like(*b);
}

}  // namespace slicepack
