#pragma once

#include <map>
#include <vector>

#include "chaos/picture.h"
#include "engine/status.h"

namespace slicepack::chaos {

// Which pods an engine may be keeping off some hosts, because kube-scheduler seemed to refuse the
// one that was planned. With a lagging cache it does that to sound pods too. The checker cannot say
// where such a pod still has room.
class RefusalLog {
 public:
  explicit RefusalLog(const World& world) : world_(world) {}

  // `before` may be null.
  void show(const PodPtr& before, const SimPod& pod);
  void offered(const SimPod& pod, const std::vector<int>& sites);
  // The partitions of a Slice that has failed rest, for up to ten minutes.
  void note_failed_slice() { rests_until_ = world_.time.now() + 10min; }
  // After each settle.
  void planned(const Picture& shown, const std::vector<KeptRoom>& rooms);

  // Whether a pod of the member's workload has lost a host in that way within the last minute.
  [[nodiscard]] bool covers(const Picture& shown, const Placed& member) const;

 private:
  struct Plan {
    int site = kNone;
    bool opposed = false;
  };

  const World& world_;
  Time rests_until_;
  std::map<int, Plan> plans_;       // By pod.
  std::map<int, Time> remembered_;  // Until when, by pod.
};

}  // namespace slicepack::chaos
