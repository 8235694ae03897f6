#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "engine/core/context.h"
#include "engine/core/table.h"

namespace slicepack::engine {

Answer failure(CallId call, std::string_view code, std::string_view error);

// The bind calls that are held open, at most one for each pod. Each gets exactly one answer, unless
// its caller hangs up.
class BindCalls {
 public:
  explicit BindCalls(Context& context) : context_(context) {}

  void hold(PodId pod, CallId call);
  void abandon(CallId call);
  // These do nothing if the pod has no call.
  void succeed(PodId pod);
  void fail(PodId pod, std::string_view code, const std::string& error);
  void fail_as_inactive(PodId pod);
  // Fails the pod's call if it has waited too long, or if another replica now leads.
  void review(PodId pod);

  // Sends the failures. A failed bind makes kube-scheduler retry the pods that lacked room, and
  // they find room only if the dropped plan's nominations have gone. So failures wait a little
  // while those nominations are being cleared.
  void flush(bool nominations_are_clearing);

  [[nodiscard]] bool has_call(PodId pod) const { return by_pod_.contains(pod); }
  [[nodiscard]] size_t size() const { return by_pod_.size(); }

  void check_invariants() const;

 private:
  struct Call {
    CallId id = 0;
    Time since;
  };

  std::optional<CallId> take(PodId pod);

  Context& context_;
  Table<PodId, Call> by_pod_;
  std::unordered_map<CallId, PodId> pods_;
  std::vector<Answer> failures_;
  Time first_failure_;
};

}  // namespace slicepack::engine
