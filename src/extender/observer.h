#pragma once

#include <chrono>
#include <string_view>

#include "engine/effects.h"

namespace slicepack {

// Is told what the scheduler does, for metrics. Its methods are called from many threads at once.
class Observer {
 public:
  virtual ~Observer() = default;

  // One call from kube-scheduler. All three words come from small fixed sets.
  virtual void decided(std::string_view verb, std::string_view outcome, std::string_view reason,
                       std::chrono::duration<double> took) = 0;
  virtual void observe(const GangStarted& started) = 0;
  virtual void observe(const ScarcePlacement& placement) = 0;
  virtual void observe(const PodBound& bound) = 0;
  virtual void observe(const NotModelled& pod) = 0;
  virtual void observe(const Evicted& evicted) = 0;
  virtual void observe(const ExpensivePlanning& /*expensive*/) {}
  virtual void observe(const SliceFailed& /*failed*/) {}
};

}  // namespace slicepack
