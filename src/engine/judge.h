#pragma once

#include <optional>

#include "engine/state.h"

namespace slicepack::engine {

// The fleet as one single pod sees it. It changes nothing, and must not outlive a change to `s`.
class Judge {
 public:
  // The loads of the owners in `gone` do not count.
  Judge(const State& s, const PodRecord& record, const Owners& gone = {});
  Judge(const Judge&) = delete;
  Judge& operator=(const Judge&) = delete;

  [[nodiscard]] size_t options() const { return need_.options.size(); }

  // Nothing if the host takes the pod. It may be null.
  [[nodiscard]] std::optional<why::Unfit> unfit(const Host* host, size_t option) const;
  // Under the option that comes closest.
  [[nodiscard]] std::optional<why::Unfit> unfit(const Host* host) const;

  // How well a host with these scarce resources suits the pod, from 0 to 1.
  [[nodiscard]] double merit(uint32_t scarce) const;
  // A host with room whose merit is above `floor`, and the highest there is. Equal hosts take
  // turns, so that steered replicas do not pile up on one.
  [[nodiscard]] const Host* better_than(double floor, size_t option) const;

  // Why no host takes it.
  [[nodiscard]] Reason diagnosis() const;

 private:
  const State& s_;
  const PodRecord& record_;
  const Need& need_;
  Owners ignored_;
  View view_;
  uint32_t scarce_;
};

}  // namespace slicepack::engine
