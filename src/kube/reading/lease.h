#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "kube/reading/reflector.h"
#include "kube/term.h"

namespace slicepack {

// Follows the Lease of the kube-scheduler in our pod, and never writes it. Thread-safe.
//
// We lead while that kube-scheduler holds the Lease and has renewed it within two thirds of its
// duration; a rival waits for the whole duration. The renewal time comes from our own machine's
// clock, so it can be compared with ours, and a lagging watch can only shorten a term.
class LeaseMirror final : public Mirror {
 public:
  // kube-scheduler's holder identity is HOSTNAME_UUID. `identity` is that host name, or all of it.
  LeaseMirror(std::string identity, std::function<void()> changed);

  // Null unless we lead.
  TermPtr term();

  std::optional<std::string> put(Json object, const std::stop_token& stop) override;
  void remove(Json object) override;
  void retain(Keys keys) override;

 private:
  void follow(std::string_view holder, Duration left);
  void end_if_lapsed();

  const std::string identity_;
  const std::function<void()> changed_;
  std::mutex mutex_;
  std::string holder_;
  std::shared_ptr<Term> term_;
};

}  // namespace slicepack
