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

using Write = std::variant<Nominate, Bind, MarkScheduled, Announce, AnnounceWorkload, DryRun, Evict,
                           CreateSlice, DeleteSlice, MarkNode, ReleaseClaim, Resume>;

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
  void start(AnnounceWorkload announce, TermPtr term);
  void start(const DryRun& run, const TermPtr& term);
  void start(Evict evict, TermPtr term);
  void start(Resume resume, TermPtr term);
  void start(CreateSlice create, TermPtr term);
  // For the writes whose result only the watch reports.
  void start(DeleteSlice deletion, TermPtr term);
  void start(MarkNode mark, TermPtr term);
  void start(ReleaseClaim release, TermPtr term);
  void advance(const std::shared_ptr<Eviction>& eviction);
  void ask_owners(const std::shared_ptr<Eviction>& eviction);

  // Sends `write` when it reaches the front of its lane, and then calls `done` on the same thread.
  template <typename Kind>
  void enqueue(Lane lane, Kind write, TermPtr term,
               std::move_only_function<void(WriteOutcome)> done = {});
  uint64_t next_serial();
  void send_event(const PodRef& pod, const std::function<ApiReply(const std::stop_token&)>& send,
                  const Term& term, const std::stop_token& stop);
  void warn(const std::string& path, const std::string& error);

  Client& client_;
  Inbox& inbox_;
  std::atomic<uint64_t> last_serial_ = 0;
  std::atomic<Clock::time_point> last_warning_;
  WriteQueue queue_;
};

}  // namespace slicepack
