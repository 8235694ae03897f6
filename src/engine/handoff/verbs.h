#pragma once

#include <span>

#include "engine/calls.h"
#include "engine/handoff/parts.h"

namespace slicepack::engine {

// kube-scheduler's calls, whose contracts engine.h states. The pod's plan must be up to date.
// `record` is null if the pod has been deleted.
class Verbs {
 public:
  explicit Verbs(HandoffParts& parts) : parts_(parts), modules_(parts.modules) {}

  // `asked` is kube-scheduler's copy of the pod.
  FilterResult filter(const Pod& asked, const PodRecord* record,
                      std::span<const std::string> offered);
  [[nodiscard]] std::vector<int> prioritize(const Pod& pod,
                                            std::span<const std::string> offered) const;
  void bind(CallId call, const BindRequest& request);
  std::vector<size_t> preempt(const PodRecord* record,
                              std::span<const PreemptCandidate> candidates);

 private:
  [[nodiscard]] FilterResult reject(const PodRecord& record, size_t offered) const;
  FilterResult filter_member(const Pod& asked, const PodRecord& record,
                             std::span<const std::string> offered);
  FilterResult filter_foreign(const PodRecord& record, std::span<const std::string> offered);
  [[nodiscard]] std::optional<Answer> screen(CallId call, const BindRequest& request,
                                             const PodRecord* record) const;

  HandoffParts& parts_;
  const HandoffModules& modules_;
};

}  // namespace slicepack::engine
