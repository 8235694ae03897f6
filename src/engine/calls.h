#pragma once

#include <string>
#include <vector>

#include "model/pod.h"

// kube-scheduler's calls, free of their wire format.
namespace slicepack {

struct Rejection {
  size_t node = 0;  // An index into the offered nodes.
  std::string text;
  bool unresolvable = true;  // No preemption on that node would help.
};

struct FilterResult {
  std::vector<size_t> allowed;  // Indexes into the offered nodes.
  // Need not cover every other node: kube-scheduler drops those that are in neither list.
  std::vector<Rejection> rejected;
  std::string code;  // A short fixed word for metrics.
  // The pod has a host, but kube-scheduler tried it before its nomination was written.
  bool ahead_of_nomination = false;
};

struct BindRequest {
  PodRef pod;
  std::string node;
};

struct PreemptCandidate {
  std::string node;
  std::vector<std::string> victim_uids;
};

}  // namespace slicepack
