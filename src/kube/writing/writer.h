#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <variant>

#include "engine/effects.h"
#include "kube/access/client.h"
#include "kube/inbox.h"
#include "kube/term.h"
#include "kube/writing/write_queue.h"
#include "kube/writing/writes.h"

namespace slicepack {

using Write = std::variant<Nominate, Bind, MarkScheduled, Announce, DryRun, Evict>;

// Carries out the engine's writes, and posts their results to the inbox: bindings first, then
// nominations and evictions, events last. Thread-safe.
class Writer {
 public:
  Writer(Client& client, Inbox& inbox, int connections);

  // Returns at once. Once `term` is over, or if it is null, the write is not sent.
  void submit(Write write, TermPtr term);

 private:
  using Lane = WriteQueue::Lane;
  struct Eviction;

  void start(Nominate nominate, TermPtr term);
  void start(Bind bind, TermPtr term);
  void start(const MarkScheduled& repair, TermPtr term);
  void start(Announce announce, TermPtr term);
  void start(const DryRun& run, const TermPtr& term);
  void start(Evict evict, TermPtr term);
  void advance(const std::shared_ptr<Eviction>& eviction);

  // Sends `write` when its turn comes, and then calls `done` on the same thread.
  void enqueue(Lane lane, PodWrite write, TermPtr term,
               std::move_only_function<void(WriteOutcome)> done);
  void send_event(const ApiRequest& request, const Term& term, const std::stop_token& stop);
  void warn(const std::string& path, const std::string& error);

  Client& client_;
  Inbox& inbox_;
  std::atomic<uint64_t> last_serial_ = 0;
  std::atomic<Clock::time_point> last_warning_;
  WriteQueue queue_;
};

}  // namespace slicepack
