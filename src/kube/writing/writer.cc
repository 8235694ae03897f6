#include "kube/writing/writer.h"

#include <ranges>
#include <set>
#include <span>

#include "kube/decoding/timestamp.h"
#include "kube/decoding/workload_paths.h"
#include "kube/log.h"
#include "kube/writing/capacity_writes.h"
#include "kube/writing/workload_events.h"
#include "kube/writing/workload_writes.h"

namespace slicepack {
namespace {

constexpr int kEventAttempts = 3;
constexpr Duration kEventPause = std::chrono::seconds(1);

std::string subject_of(const PodWrite& write) { return write.request.path; }
std::string subject_of(const CreateSlice& write) { return "slices/" + write.slice.key; }
std::string subject_of(const DeleteSlice& write) { return "slices/" + write.name; }
std::string subject_of(const MarkNode& write) { return "nodes/" + write.node; }
std::string subject_of(const ReleaseClaim& write) {
  return "namespaces/" + write.ns + "/resourceclaims/" + write.name;
}

std::string subject_of(const Suspend& write) { return path_of(write.workload); }
std::string subject_of(const DeleteJob& write) { return path_of(write.job); }
std::string subject_of(const Resume& write) { return path_of(write.workload); }

// Stops when either the writer or the term does.
class EitherStop {
 public:
  EitherStop(const std::stop_token& first, const std::stop_token& second)
      : first_(first, Relay{source_}), second_(second, Relay{source_}) {}

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  struct Relay {
    std::stop_source source;
    void operator()() { source.request_stop(); }
  };

  std::stop_source source_;
  std::stop_callback<Relay> first_;
  std::stop_callback<Relay> second_;
};

}  // namespace

// Four rounds: marking the bound pods, marking the rest, writing to their owners, and deleting the
// pods that no owner will delete.
struct Writer::Eviction {
  Evict evict;
  TermPtr term;
  int rounds_begun = 0;
  std::atomic<size_t> unfinished = 0;
  std::atomic<WriteResult> result = WriteResult::kDone;
  std::mutex mutex;
  std::set<std::string> left_to_owners;  // UIDs.

  void note(WriteResult one) {
    auto so_far = WriteResult::kDone;
    if (one == WriteResult::kRefused) result = one;
    if (one == WriteResult::kUnknown) result.compare_exchange_strong(so_far, one);
  }
};

Writer::Writer(Client& client, Inbox& inbox, int connections)
    : client_(client), inbox_(inbox), queue_(connections) {}

template <typename Kind>
void Writer::enqueue(Lane lane, Kind write, TermPtr term,
                     std::move_only_function<void(WriteOutcome)> done) {
  queue_.push(lane, [this, lane, write = std::move(write), term = std::move(term),
                     done = std::move(done)](const std::stop_token& stop) mutable {
    WriteOutcome outcome{.error = "this replica does not lead"};
    if (term && term->lasts()) {
      outcome = carry_out(client_, write, EitherStop(stop, term->ended()).token());
      if (outcome.retry_after) queue_.pause(lane, *outcome.retry_after);
      if (outcome.result == WriteResult::kRefused || outcome.result == WriteResult::kUnknown) {
        warn(subject_of(write), outcome.error);
      } else if constexpr (std::is_same_v<Kind, PodWrite>) {
        log::debug("wrote", {{"path", write.request.path}, {"body", write.request.body}});
      }
    }
    if (done) done(std::move(outcome));
  });
}

void Writer::submit(Write write, TermPtr term) {
  std::visit([&](auto& kind) { start(std::move(kind), std::move(term)); }, write);
}

void Writer::start(Nominate nominate, TermPtr term) {
  PodWrite write = nomination(nominate);
  enqueue(Lane::kUpdates, std::move(write), std::move(term),
          [this, uid = std::move(nominate.pod.uid)](const WriteOutcome& outcome) {
            inbox_.post([uid, result = outcome.result](Engine& engine, Time now) {
              engine.nomination_done(uid, result, now);
            });
          });
}

void Writer::start(Bind bind, TermPtr term) {
  PodWrite write = binding(bind);
  enqueue(Lane::kBindings, std::move(write), std::move(term),
          [this, uid = std::move(bind.pod.uid)](const WriteOutcome& outcome) {
            inbox_.post([uid, outcome](Engine& engine, Time now) {
              engine.binding_done(uid, outcome.result, outcome.error, now);
            });
          });
}

void Writer::start(const MarkScheduled& repair, TermPtr term) {
  enqueue(Lane::kUpdates, scheduled_mark(repair.pod, wall_clock()), std::move(term));
}

void Writer::start(CreateSlice create, TermPtr term) {
  auto done = [this, name = create.slice.key](const WriteOutcome& outcome) {
    inbox_.post([name, outcome](Engine& engine, Time now) {
      engine.slice_created(name, outcome.result, outcome.error, now);
    });
  };
  enqueue(Lane::kUpdates, std::move(create), std::move(term), std::move(done));
}

void Writer::start(DeleteSlice deletion, TermPtr term) {
  enqueue(Lane::kUpdates, std::move(deletion), std::move(term));
}

void Writer::start(MarkNode mark, TermPtr term) {
  enqueue(Lane::kUpdates, std::move(mark), std::move(term));
}

void Writer::start(ReleaseClaim release, TermPtr term) {
  enqueue(Lane::kUpdates, std::move(release), std::move(term));
}

// Kubernetes names events after the time in nanoseconds, so that names sort by age.
uint64_t Writer::next_serial() {
  const uint64_t clock = std::chrono::nanoseconds(wall_clock().time_since_epoch()).count();
  uint64_t last = last_serial_;
  while (!last_serial_.compare_exchange_weak(last, std::max(last + 1, clock))) {
  }
  return std::max(last + 1, clock);
}

void Writer::start(Announce announce, TermPtr term) {
  queue_.push(Lane::kEvents,
              [this, event = std::move(announce), now = wall_clock(), term = std::move(term),
               serial = next_serial()](const std::stop_token& stop) {
                if (!term) return;
                const bool routine = event.reason == kScheduledReason;
                log::write(routine ? log::Level::kDebug : log::Level::kInfo, "event",
                           {{"pod", event.pod.ns + "/" + event.pod.name},
                            {"reason", event.reason},
                            {"text", event.message}});
                const auto send = [&](const std::stop_token& either) {
                  return client_.send(event_request(event, now, serial), either);
                };
                send_event(event.pod, send, *term, stop);
              });
}

void Writer::start(AnnounceWorkload announce, TermPtr term) {
  queue_.push(Lane::kEvents,
              [this, event = std::move(announce), now = wall_clock(), term = std::move(term),
               serial = next_serial()](const std::stop_token& stop) {
                const auto send = [&](const std::stop_token& either) {
                  return write_workload_event(client_, event, now, serial, either);
                };
                if (term) send_event(event.pod, send, *term, stop);
              });
}

void Writer::start(const DryRun& run, const TermPtr& term) {
  struct Results {
    std::mutex mutex;
    size_t unfinished = 0;
    WriteResult result = WriteResult::kDone;
    std::vector<Denial> denials;
  };
  const auto results = std::make_shared<Results>();
  std::vector<PodWrite> writes;
  for (const PodRef& pod : run.pods) writes.append_range(trial_eviction(pod, wall_clock()));
  for (const Bind& bind : run.bindings) writes.push_back(trial_binding(bind));
  if (writes.empty()) {
    return inbox_.post([id = run.id](Engine& engine, Time now) {
      engine.dry_run_done(id, WriteResult::kDone, {}, now);
    });
  }
  results->unfinished = writes.size();
  for (PodWrite& write : writes) {
    auto done = [this, id = run.id, uid = write.pod.uid, binds = !write.binds_to.empty(),
                 results](const WriteOutcome& outcome) {
      const std::lock_guard lock(results->mutex);
      const auto deny = [&](const std::string& error, bool definite) {
        results->denials.push_back({uid, error, definite, binds});
      };
      if (binds && outcome.result == WriteResult::kGone) deny("the pod has been deleted", true);
      if (outcome.result == WriteResult::kRefused) deny(outcome.error, true);
      if (outcome.result == WriteResult::kUnknown) {
        results->result = WriteResult::kUnknown;
        deny(outcome.error, false);
      }
      if (--results->unfinished > 0) return;
      inbox_.post([id, results](Engine& engine, Time now) {
        engine.dry_run_done(id, results->result, results->denials, now);
      });
    };
    enqueue(Lane::kUpdates, std::move(write), term, std::move(done));
  }
}

void Writer::start(Evict evict, TermPtr term) {
  advance(std::make_shared<Eviction>(std::move(evict), std::move(term)));
}

void Writer::advance(const std::shared_ptr<Eviction>& eviction) {
  const Evict& evict = eviction->evict;
  const WriteResult result = eviction->result;
  if (result != WriteResult::kDone || eviction->rounds_begun == 4) {
    inbox_.post([id = evict.id, result](Engine& engine, Time now) {
      engine.eviction_done(id, result, now);
    });
    return;
  }
  const int round = ++eviction->rounds_begun;
  if (round == 3) return ask_owners(eviction);
  const bool marking = round < 3;
  std::vector<PodRef> pods = evict.pods;
  if (round == 1) pods.resize(evict.bound);
  if (round == 2) pods.erase(pods.begin(), pods.begin() + static_cast<ptrdiff_t>(evict.bound));
  std::erase_if(pods,
                [&](const PodRef& pod) { return eviction->left_to_owners.contains(pod.uid); });
  if (pods.empty()) return advance(eviction);
  eviction->unfinished = pods.size();
  for (const PodRef& pod : pods) {
    enqueue(Lane::kUpdates,
            marking ? disruption_mark(pod, evict, wall_clock()) : deletion(pod, evict),
            eviction->term, [this, eviction](const WriteOutcome& outcome) {
              eviction->note(outcome.result);
              if (--eviction->unfinished == 0) advance(eviction);
            });
  }
}

void Writer::ask_owners(const std::shared_ptr<Eviction>& eviction) {
  const Evict& evict = eviction->evict;
  if (evict.through_owners.empty()) return advance(eviction);
  eviction->unfinished = evict.through_owners.size();
  for (const Evict::ThroughOwner& owner : evict.through_owners) {
    auto done = [this, eviction, &owner](const WriteOutcome& outcome) {
      if (outcome.result == WriteResult::kDone || outcome.result == WriteResult::kGone) {
        const std::lock_guard lock(eviction->mutex);
        for (const PodRef& pod : owner.pods) eviction->left_to_owners.insert(pod.uid);
      } else if (outcome.result == WriteResult::kUnknown && !eviction->evict.is_last_try) {
        eviction->note(outcome.result);
      }
      if (--eviction->unfinished == 0) advance(eviction);
    };
    std::visit(
        [&](const auto& write) { enqueue(Lane::kUpdates, write, eviction->term, std::move(done)); },
        owner.write);
  }
}

void Writer::start(Resume resume, TermPtr term) {
  auto done = [this, workload = resume.workload](const WriteOutcome& /*outcome*/) {
    inbox_.post([workload](Engine& engine, Time now) { engine.resume_done(workload, now); });
  };
  enqueue(Lane::kUpdates, std::move(resume), std::move(term), std::move(done));
}

void Writer::send_event(const PodRef& pod,
                        const std::function<ApiReply(const std::stop_token&)>& send,
                        const Term& term, const std::stop_token& stop) {
  const EitherStop either(stop, term.ended());
  for (int attempts = 1; term.lasts(); ++attempts) {
    const ApiReply reply = send(either.token());
    // A conflict means that an earlier attempt got through.
    if (reply.ok() || reply.status == 409) return;
    // Deleting a namespace ends its gangs, and a terminating namespace takes no events.
    if (reply.body.contains("NamespaceTerminating")) return;
    if (!reply.transient() || attempts == kEventAttempts) {
      return warn("/api/v1/namespaces/" + pod.ns + "/events", reply.describe());
    }
    if (!sleep_for(reply.retry_after.value_or(kEventPause), either.token())) return;
  }
}

// In an outage, thousands of writes fail alike.
void Writer::warn(const std::string& path, const std::string& error) {
  const auto now = Clock::now();
  const bool due = now - last_warning_.load() >= std::chrono::seconds(1);
  if (due) last_warning_ = now;
  log::write(due ? log::Level::kWarning : log::Level::kDebug, "a write failed",
             {{"path", path}, {"error", error}});
}

}  // namespace slicepack
