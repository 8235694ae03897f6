#include "placement/footprint_index.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/keys.h"
#include "model/sort_unique.h"
#include "placement/rules/namespace_labels.h"

namespace slicepack {
namespace {

// No label's key starts with '~'.
constexpr std::string_view kNamespaceTag = "~namespace";
constexpr std::string_view kClaimTag = "~claim";
// A prefix of tag keys, followed by the label, or only the label key, that a pod must have for an
// anti-affinity term to select it. The tag's value is the term's topology key.
constexpr std::string_view kRepelsTag = "~repels ";
// A term that lists more values is filed under its key alone.
constexpr size_t kMaxFiledValues = 8;

class Hasher {
 public:
  void add(uint64_t number) { hash_ = (hash_ ^ number) * 0x100000001b3U + (hash_ >> 29U); }
  void add(std::string_view text) { add(std::hash<std::string_view>()(text)); }
  void add(const PodSelector& selector) {
    for (const Requirement& requirement : selector) {
      add(requirement.key);
      for (const std::string& value : requirement.values) add(value);
    }
  }
  [[nodiscard]] uint64_t value() const { return hash_; }

 private:
  uint64_t hash_ = 1;
};

uint64_t hash_of(const Rules& rules) {
  Hasher hasher;
  for (const HostPort& port : rules.host_ports) hasher.add(port.port);
  for (const auto* terms : {&rules.affinity, &rules.anti_affinity}) {
    for (const PodAffinityTerm& term : *terms) {
      hasher.add(term.selector);
      hasher.add(term.topology_key);
    }
  }
  for (const SpreadConstraint& constraint : rules.spread) hasher.add(constraint.selector);
  for (const ClaimUse& claim : rules.claims) hasher.add(claim.name);
  for (const CsiVolume& disk : rules.inline_disks) hasher.add(disk.handle);
  hasher.add(rules.node_selector.text());
  return hasher.value();
}

std::vector<std::string> repulsion_tags(const PodSelector& selector) {
  const auto is_short_list = [](const Requirement& each) {
    return each.op == Operator::kIn && each.values.size() <= kMaxFiledValues;
  };
  std::vector<std::string> tags;
  if (const auto list = std::ranges::find_if(selector, is_short_list); list != selector.end()) {
    for (const std::string& value : list->values) {
      tags.push_back(fmt::format("{}{}={}", kRepelsTag, list->key, value));
    }
    return tags;
  }
  const auto needs_key = [](const Requirement& each) { return !holds(each, std::nullopt); };
  const auto keyed = std::ranges::find_if(selector, needs_key);
  return {fmt::format("{}{}", kRepelsTag, keyed != selector.end() ? keyed->key : "")};
}

bool is_doubtful(const PodAffinityTerm& term) {
  return term.uncertain || rules::reads_namespace_labels(term);
}

}  // namespace

// The two methods of a footprint that read its index.

Footprint::~Footprint() {
  if (index_) index_->forget(*this);
}

bool Footprint::inert() const {
  if (rules_ || (!anonymous_ && index_->open_selectors_ > 0)) return false;
  if (index_->selectors_ == 0) return true;
  for (const Link& link : labels()) {
    if (link.tag->is_read()) return false;
  }
  return true;
}

struct FootprintIndex::Draft {
  std::string_view ns;
  std::vector<Labels::Entry> labels;
  Rules rules;
  bool terminating = false;
  bool anonymous = false;
};

FootprintPtr FootprintIndex::intern(const Pod& pod) {
  Draft draft{.ns = pod.ref.ns, .rules = {*pod.rules}, .terminating = pod.terminating};
  draft.labels.reserve(pod.labels.size());
  for (const Labels::Entry label : pod.labels) {
    if (!label.first.starts_with('~')) draft.labels.push_back(label);
  }
  if (!draft.rules.spread.empty()) {
    draft.rules.node_selector = Selector::of(pod);
    draft.rules.tolerations = pod.tolerations;
  }
  return intern(draft);
}

FootprintPtr FootprintIndex::derive(const Footprint& model, PodRules rules, Labelled labelled) {
  Draft draft{
      .ns = model.ns(), .rules = {std::move(rules)}, .anonymous = labelled == Labelled::kUnknown};
  if (!draft.anonymous) {
    for (const Footprint::Link& link : model.labels()) {
      draft.labels.emplace_back(link.tag->key->name, link.tag->value);
    }
  }
  if (!draft.rules.spread.empty()) {
    draft.rules.node_selector = model.rules().node_selector;
    draft.rules.tolerations = model.rules().tolerations;
  }
  return intern(draft);
}

FootprintPtr FootprintIndex::intern(const Draft& draft) {
  Hasher hasher;
  // Rules come first, so that a workload's rules on its own new labels leave the edition alone.
  std::shared_ptr<const Rules> rules;
  if (static_cast<const PodRules&>(draft.rules) != PodRules()) {
    const uint64_t hash = hash_of(draft.rules);
    rules = intern(draft.rules, hash);
    hasher.add(hash);
  }
  hasher.add(draft.ns);
  for (const auto& [key, value] : draft.labels) {
    hasher.add(key);
    hasher.add(value);
  }
  const auto same_label = [](const Footprint::Link& link, const Labels::Entry& label) {
    return link.tag->key->name == label.first && link.tag->value == label.second;
  };
  for (auto [at, end] = footprints_.equal_range(hasher.value()); at != end; ++at) {
    const Footprint& known = *at->second;
    if (known.rules_ == rules && known.terminating_ == draft.terminating &&
        known.anonymous_ == draft.anonymous && known.ns() == draft.ns &&
        std::ranges::equal(known.labels(), draft.labels, same_label)) {
      return known.shared_from_this();
    }
  }

  auto made = std::make_shared<Footprint>();
  made->index_ = shared_from_this();
  made->rules_ = std::move(rules);
  made->hash_ = hasher.value();
  made->label_count_ = static_cast<uint32_t>(draft.labels.size());
  made->terminating_ = draft.terminating;
  made->anonymous_ = draft.anonymous;
  std::set<std::pair<std::string, std::string>> look_ups;
  for (const ClaimUse& claim : draft.rules.claims) {
    look_ups.emplace(kClaimTag, fmt::format("{}/{}", draft.ns, claim.name));
  }
  for (const PodAffinityTerm& term : draft.rules.anti_affinity) {
    for (std::string& tag : repulsion_tags(term.selector)) {
      look_ups.emplace(std::move(tag), term.topology_key);
    }
  }
  made->tags_.reserve(1 + draft.labels.size() + look_ups.size());
  attach(*made, kNamespaceTag, draft.ns);
  for (const auto& [key, value] : draft.labels) attach(*made, key, value);
  for (const auto& [key, value] : look_ups) attach(*made, key, value);
  footprints_.emplace(made->hash_, made.get());
  return made;
}

std::shared_ptr<const Rules> FootprintIndex::intern(Rules rules, uint64_t hash) {
  for (auto [at, end] = rules_.equal_range(hash); at != end; ++at) {
    std::shared_ptr<const Rules> known = at->second.lock();
    if (known->equals_but_for_claims(rules) && static_cast<const PodRules&>(*known) == rules) {
      return known;
    }
  }
  const auto end_rules = [index = shared_from_this(), hash](const Rules* ended) {
    auto at = index->rules_.equal_range(hash).first;
    while (!at->second.expired()) ++at;
    index->count_readers(*ended, -1);
    index->rules_.erase(at);
    delete ended;  // NOLINT(cppcoreguidelines-owning-memory): this is its shared_ptr's deleter.
  };
  std::shared_ptr<const Rules> made(new Rules(std::move(rules)), end_rules);
  rules_.emplace(hash, made);
  count_readers(*made, +1);
  return made;
}

void FootprintIndex::forget(const Footprint& footprint) {
  auto at = footprints_.equal_range(footprint.hash_).first;
  while (at->second != &footprint) ++at;
  footprints_.erase(at);
  const auto weight = static_cast<uint32_t>(1 + footprint.hosts_.size());
  for (const auto [tag, position] : footprint.tags_) {
    const Footprint* moved = tag->carriers[position] = tag->carriers.back();
    std::ranges::find(moved->tags_, tag, &Footprint::Link::tag)->position = position;
    tag->carriers.pop_back();
    tag->weight -= weight;
    tag->key->weight -= weight;
  }
  for (const Footprint::Link& link : footprint.tags_) drop_if_unused(*link.tag);
}

void FootprintIndex::count_readers(const Rules& rules, int change) {
  for (const auto* terms : {&rules.affinity, &rules.anti_affinity}) {
    for (const PodAffinityTerm& term : *terms) count_readers(term.selector, change);
  }
  for (const SpreadConstraint& each : rules.spread) count_readers(each.selector, change);
  if (change < 0) {
    doubtful_.erase(&rules);
  } else if (std::ranges::any_of(rules.anti_affinity, is_doubtful)) {
    doubtful_.insert(&rules);
  }
}

void FootprintIndex::count_readers(const PodSelector& selector, int change) {
  selectors_ += change;
  if (matches(selector, Labels())) {
    if (open_selectors_ == 0) ++edition_;
    open_selectors_ += change;
  }
  for (const Requirement& requirement : selector) {
    if (requirement.op != Operator::kIn && requirement.op != Operator::kNotIn) {
      Tag::Key& key = key_named(requirement.key);
      if (key.tested == 0 && key.weight > 0) ++edition_;
      key.tested += change;
      drop_if_unused(key);
      continue;
    }
    for (const std::string& value : requirement.values) {
      Tag& tag = tag_named(requirement.key, value);
      if (tag.named == 0 && tag.weight > 0) ++edition_;
      tag.named += change;
      drop_if_unused(tag);
    }
  }
}

void FootprintIndex::attach(Footprint& footprint, std::string_view key, std::string_view value) {
  Tag& tag = tag_named(key, value);
  footprint.tags_.push_back({&tag, static_cast<uint32_t>(tag.carriers.size())});
  tag.carriers.push_back(&footprint);
  ++tag.weight;
  ++tag.key->weight;
}

Tag::Key& FootprintIndex::key_named(std::string_view name) {
  if (const auto known = keys_.find(name); known != keys_.end()) return *known->second;
  auto made = std::make_unique<Tag::Key>(std::string(name));
  const std::string_view stored = made->name;
  return *(keys_[stored] = std::move(made));
}

Tag& FootprintIndex::tag_named(std::string_view key, std::string_view value) {
  Tag::Key& owner = key_named(key);
  if (const auto known = owner.values.find(value); known != owner.values.end()) {
    return *known->second;
  }
  auto made = std::make_unique<Tag>(&owner, std::string(value));
  const std::string_view stored = made->value;
  return *(owner.values[stored] = std::move(made));
}

void FootprintIndex::drop_if_unused(Tag& tag) {
  if (!tag.carriers.empty() || tag.named > 0) return;
  Tag::Key& key = *tag.key;
  key.values.erase(key.values.find(tag.value));
  drop_if_unused(key);
}

void FootprintIndex::drop_if_unused(Tag::Key& key) {
  if (key.values.empty() && key.tested == 0) keys_.erase(keys_.find(key.name));
}

uint32_t FootprintIndex::add_load(const Footprint& footprint, HostId host) {
  for (const Footprint::Link& link : footprint.tags_) {
    ++link.tag->weight;
    ++link.tag->key->weight;
  }
  footprint.hosts_.push_back(host);
  return static_cast<uint32_t>(footprint.hosts_.size() - 1);
}

void FootprintIndex::remove_load(const Footprint& footprint, uint32_t position) {
  for (const Footprint::Link& link : footprint.tags_) {
    --link.tag->weight;
    --link.tag->key->weight;
  }
  footprint.hosts_[position] = footprint.hosts_.back();
  footprint.hosts_.pop_back();
}

const Tag::Key* FootprintIndex::find(std::string_view key) const {
  const auto known = keys_.find(key);
  return known == keys_.end() ? nullptr : known->second.get();
}

Candidates FootprintIndex::carrying(std::string_view key,
                                    std::span<const std::string> values) const {
  Candidates found;
  const Tag::Key* owner = find(key);
  if (owner == nullptr) return found;
  for (const std::string& value : values) {
    const auto tag = owner->values.find(value);
    if (tag != owner->values.end()) found.tags.push_back(tag->second.get());
  }
  // A value may be listed twice, and its pods must not count twice.
  sort_unique(found.tags);
  for (const Tag* tag : found.tags) found.weight += tag->weight;
  return found;
}

Candidates FootprintIndex::selected_by(const PodSelector& selector,
                                       std::optional<std::string_view> ns) const {
  const auto whole = [this](std::string_view name) {
    const Tag::Key* key = find(name);
    return Candidates{.whole_key = key, .weight = key != nullptr ? key->weight : 0};
  };
  const std::string name(ns.value_or(""));
  Candidates best = ns ? carrying(kNamespaceTag, {&name, 1}) : whole(kNamespaceTag);
  for (const Requirement& requirement : selector) {
    if (holds(requirement, std::nullopt)) continue;
    Candidates found = requirement.op == Operator::kIn
                           ? carrying(requirement.key, requirement.values)
                           : whole(requirement.key);
    if (found.weight < best.weight) best = std::move(found);
  }
  return best;
}

Candidates FootprintIndex::mounting(std::string_view ns, std::string_view claim) const {
  const std::string value = fmt::format("{}/{}", ns, claim);
  return carrying(kClaimTag, {&value, 1});
}

std::map<std::string_view, Candidates> FootprintIndex::repelling(const Footprint& pod) const {
  std::map<std::string_view, Candidates> found;
  const auto add = [&](std::string_view name) {
    const Tag::Key* key = find(name);
    if (key == nullptr) return;
    for (const auto& [topology_key, tag] : key->values) {
      found[topology_key].tags.push_back(tag.get());
      found[topology_key].weight += tag->weight;
    }
  };
  if (pod.anonymous_) return found;
  add(kRepelsTag);
  for (const Footprint::Link& link : pod.labels()) {
    const Tag& label = *link.tag;
    if (label.is_read()) add(fmt::format("{}{}", kRepelsTag, label.key->name));
    if (label.named > 0) add(fmt::format("{}{}={}", kRepelsTag, label.key->name, label.value));
  }
  return found;
}

}  // namespace slicepack
