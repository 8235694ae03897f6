// The model of the writer: how a replica carries out its effects, and how that can go wrong.

#include "chaos/replica.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

#include "chaos/gke.h"
#include "chaos/owners.h"
#include "model/keys.h"

namespace slicepack::chaos {
namespace {

template <typename... Kinds>
bool is_any(const Effect& effect) {
  return (std::holds_alternative<Kinds>(effect) || ...);
}

constexpr std::array kResults{"done", "gone", "refused", "unknown"};

}  // namespace

template <typename Kind>
void Replica::write_other(const Kind& effect, Done done) {
  const auto apply = [this, effect] {
    apply_write(world_, effect);
    return WriteResult::kDone;
  };
  write(kNone, apply, std::move(done));
}

void Replica::carry_out(const Effect& effect) {
  const Timeline& time = world_.time;
  world_.writes += is_any<Nominate, Bind, MarkScheduled, Announce, Evict, CreateSlice, DeleteSlice,
                          MarkNode, ReleaseClaim, Resume>(effect)
                       ? 1
                       : 0;
  if (const auto* nomination = std::get_if<Nominate>(&effect)) {
    time.trace("engine: {} {} [{}]", nomination->set_node ? "nominates" : "wakes",
               nomination->pod.name, nomination->node);
    nominate(*nomination);
  } else if (const auto* binding = std::get_if<Bind>(&effect)) {
    time.trace("engine: binds {} to {} in {}", binding->pod.name, binding->node, binding->gang);
    bind(*binding);
  } else if (const auto* repair = std::get_if<MarkScheduled>(&effect)) {
    time.trace("engine: marks {} as scheduled", repair->pod.name);
    mark_scheduled(id_of(repair->pod.uid));
  } else if (const auto* trial = std::get_if<DryRun>(&effect)) {
    time.trace("engine: tries evicting {} and {} more", trial->pods[0].name,
               trial->pods.size() - 1);
    dry_run(*trial);
  } else if (const auto* eviction = std::get_if<Evict>(&effect)) {
    for (const PodRef& pod : eviction->pods) {
      time.trace("engine: evicts {}: {}", pod.name, eviction->message);
    }
    evict(*eviction, /*round=*/1);
  } else if (const auto* creation = std::get_if<CreateSlice>(&effect)) {
    time.trace("engine: creates {}", creation->slice.key);
    write_other(*creation, [this, name = creation->slice.key](WriteResult result) {
      engine_->slice_created(name, result, "injected", world_.time.now());
    });
  } else if (const auto* deletion = std::get_if<DeleteSlice>(&effect)) {
    time.trace("engine: deletes {}", deletion->name);
    write_other(*deletion);
  } else if (const auto* mark = std::get_if<MarkNode>(&effect)) {
    write_other(*mark);
  } else if (const auto* release = std::get_if<ReleaseClaim>(&effect)) {
    time.trace("engine: releases claim {}", release->name);
    write_other(*release);
  } else if (const auto* state = std::get_if<SaveState>(&effect)) {
    save(*state);
  } else if (const auto* resume = std::get_if<Resume>(&effect)) {
    time.trace("engine: resumes {}", resume->workload.name);
    write_other(*resume, [this, ref = resume->workload](WriteResult /*result*/) {
      engine_->resume_done(ref, world_.time.now());
    });
  } else if (const auto* event = std::get_if<Announce>(&effect)) {
    time.trace("engine: event on {}: {}: {}", event->pod.name, event->reason, event->message);
    if (event->message.starts_with("kube-scheduler ")) world_.last_refusal = time.now();
    if (event->reason == "Preempted" || event->reason == "Relocated" || event->reason == "Moved") {
      if (const PodPtr pod = world_.truth().pod(id_of(event->pod.uid)))
        ++world_.notices[pod->workload];
    }
  } else if (const auto* answer = std::get_if<Answer>(&effect)) {
    time.trace("engine: answers call {}: {} {}", answer->call, answer->code, answer->error);
    if (auto reply = replies_.extract(answer->call)) reply.mapped()(answer->error.empty());
  }
}

void Replica::write(int pod, std::function<WriteResult()> apply, Done done) {
  world_.time.after(world_.latency(), [this, pod, apply = std::move(apply), done = std::move(done),
                                       life = life_, term = term_] {
    Dice& dice = world_.dice;
    const Faults& faults = world_.scenario.faults;
    WriteResult result = WriteResult::kUnknown;
    if (term != term_) {
      // It was never sent.
    } else if (!dice.percent(faults.failed_writes)) {
      result = apply();
    } else if (const int how = dice.below(4); how == 0) {
      ++world_.tally["writes that succeeded but timed out"];
      apply();
    } else if (how == 1) {
      ++world_.tally["writes that landed after their timeout"];
      ++stragglers_[pod];
      world_.time.after(dice.up_to(2s), [=, this] {
        --stragglers_[pod];
        if (term == term_) apply();
      });
    } else {
      ++world_.tally["failed writes"];
      // The writer reads the pod before it calls a refusal final.
      const PodPtr now = world_.truth().pod(pod);
      if (how == 2 && stragglers_[pod] == 0 && now && now->site == kNone) {
        result = WriteResult::kRefused;
      }
    }
    if (life != life_) return;
    if (term == term_ && dice.percent(faults.crashes_after_write)) {
      ++world_.tally["crashes after a write"];
      return crash();
    }
    world_.time.after(world_.latency(), [=, this] {
      if (life != life_) return;
      if (result != WriteResult::kDone) {
        world_.time.trace("engine: write to pod {}: {}", pod, kResults[std::to_underlying(result)]);
      }
      done(result);
      if (up()) settle_soon();
    });
  });
}

// The resource version keeps a write that timed out from landing after a later one.
void Replica::save(const SaveState& save) {
  const auto apply = [this, state = save.state] {
    if (world_.stored && world_.stored->saved_at > state->saved_at) return WriteResult::kUnknown;
    const auto but_for_usage = [](state::State all) {
      all.saved_at = {};
      all.usage = {};
      return all;
    };
    if (!world_.stored || but_for_usage(*world_.stored) != but_for_usage(*state)) {
      ++world_.tally["states stored"];
      world_.time.trace("api: the state is stored");
    }
    world_.stored = state;
    return WriteResult::kDone;
  };
  write(kNone, apply, [this, term = term_](WriteResult result) {
    if (term == term_) engine_->state_saved(result, world_.time.now());
  });
}

void Replica::nominate(const Nominate& nominate) {
  const int id = id_of(nominate.pod.uid);
  const auto apply = [this, id, nominate] {
    const PodPtr old = world_.truth().pod(id);
    if (!old) return WriteResult::kGone;
    world_.edit_pod(id, [&](SimPod& pod) {
      pod.object.annotations.set(keys::kWake, nominate.wake);
      if (nominate.set_node && pod.site == kNone) pod.nominated = world_.site_named(nominate.node);
    });
    return WriteResult::kDone;
  };
  write(id, apply, [this, id](WriteResult result) {
    engine_->nomination_done(std::to_string(id), result, world_.time.now());
  });
}

void Replica::bind(const Bind& bind) {
  const int id = id_of(bind.pod.uid);
  // Admission comes first, so a write that lands after its timeout has passed it before that.
  const PodPtr sent = world_.truth().pod(id);
  const auto apply = [this, id, bind, is_refused = sent && sent->unbindable()] {
    const PodPtr old = world_.truth().pod(id);
    const int site = world_.site_named(bind.node);
    if (!old) return WriteResult::kGone;
    if (old->site == kNone && is_refused) return WriteResult::kRefused;
    if (old->site != kNone) return old->site == site ? WriteResult::kDone : WriteResult::kRefused;
    world_.edit_pod(id, [&](SimPod& pod) {
      pod.site = site;
      pod.nominated = kNone;
      pod.object.unschedulable_message.clear();
      pod.object.started = std::chrono::floor<std::chrono::seconds>(world_.time.now());
      if (!bind.lenders.empty()) pod.object.annotations.set(keys::kLenders, bind.lenders);
      pod.object.annotations.set(keys::kPath, name_of(bind.path));
      if (!bind.gang.empty()) pod.object.annotations.set(keys::kAssignedGang, bind.gang);
      if (!bind.slice.empty()) pod.object.annotations.set(keys::kAssignedSlice, bind.slice);
    });
    return WriteResult::kDone;
  };
  write(id, apply, [this, id](WriteResult result) {
    witness_->binding_done(id, result);
    engine_->binding_done(std::to_string(id), result, "injected", world_.time.now());
  });
}

void Replica::mark_scheduled(int id) {
  const auto apply = [this, id] {
    world_.edit_pod(id, [](SimPod& pod) { pod.object.said_unscheduled = false; });
    return WriteResult::kDone;
  };
  write(id, apply, [](WriteResult /*result*/) {});
}

void Replica::dry_run(const DryRun& run) {
  std::vector<Denial> denials;
  for (const PodRef& ref : run.pods) {
    const PodPtr pod = world_.truth().pod(id_of(ref.uid));
    if (pod && pod->undeletable()) denials.push_back({ref.uid, "it is guarded"});
  }
  world_.tally["pods that a dry run spared"] += std::ssize(denials);
  for (const Bind& binding : run.bindings) {
    const PodPtr pod = world_.truth().pod(id_of(binding.pod.uid));
    if (!pod || pod->unbindable())
      denials.push_back(
          {.uid = binding.pod.uid, .error = "it may not be bound", .of_binding = true});
  }
  ++world_.tally["dry runs"];
  world_.last_dry_run = world_.time.now();
  const auto done = [this, id = run.id, denials](WriteResult result) {
    const bool answered = result == WriteResult::kDone;
    engine_->dry_run_done(id, answered ? result : WriteResult::kUnknown,
                          answered ? denials : std::vector<Denial>(), world_.time.now());
  };
  write(id_of(run.pods[0].uid), [] { return WriteResult::kDone; }, done);
}

void Replica::finish(const Evict& evict, bool failed) {
  if (!failed) witness_->eviction_done(evict);
  engine_->eviction_done(evict.id, failed ? WriteResult::kUnknown : WriteResult::kDone,
                         world_.time.now());
}

void Replica::ask_owners(const Evict& evict) {
  struct Progress {
    Evict rest;
    size_t unfinished = 0;
    bool failed = false;
  };
  const auto progress = std::make_shared<Progress>(evict, evict.through_owners.size());
  for (const Evict::ThroughOwner& owner : evict.through_owners) {
    const auto apply = [this, owner] {
      return std::visit([this](const auto& each) { return apply_write(world_, each); },
                        owner.write);
    };
    write(kNone, apply, [=, this, term = term_](WriteResult result) {
      if (result <= WriteResult::kGone) {
        std::erase_if(progress->rest.pods, [&](const PodRef& pod) {
          return std::ranges::contains(owner.pods, pod.uid, &PodRef::uid);
        });
      }
      progress->failed |= term != term_ || (result == WriteResult::kUnknown && !evict.is_last_try);
      if (--progress->unfinished > 0) return;
      if (progress->failed || progress->rest.pods.empty()) return finish(evict, progress->failed);
      this->evict(progress->rest, /*round=*/4);
    });
  }
}

// Marks the bound pods, marks the rest, writes to their owners, and deletes what those will not.
void Replica::evict(const Evict& evict, int round) {
  if (round == 3) return evict.through_owners.empty() ? this->evict(evict, 4) : ask_owners(evict);
  const bool marking = round < 3;
  std::span pods(evict.pods);
  if (round == 1) pods = pods | std::views::take(evict.bound);
  if (round == 2) pods = pods | std::views::drop(evict.bound);
  if (pods.empty()) return this->evict(evict, round + 1);
  const auto results = std::make_shared<std::vector<WriteResult>>();
  const Done done = [=, this, term = term_, count = pods.size()](WriteResult result) {
    results->push_back(result);
    if (results->size() < count) return;
    const bool failed = term != term_ || std::ranges::max(*results) > WriteResult::kGone;
    if (marking && !failed && world_.dice.percent(5 * world_.scenario.faults.crashes_after_write)) {
      ++world_.tally["crashes between marks and deletions"];
      return crash();
    }
    if (marking && !failed) return this->evict(evict, round + 1);
    finish(evict, failed);
  };
  for (const PodRef& ref : pods) {
    const int id = id_of(ref.uid);
    const auto shortened = evict.shortened.find(ref.uid);
    const auto grace =
        shortened != evict.shortened.end() ? std::optional(shortened->second) : std::nullopt;
    const auto apply = [this, id, marking, cause = evict.cause, message = evict.message, grace] {
      if (marking) {
        world_.edit_pod(id, [&](SimPod& pod) {
          pod.object.marked_for_eviction = cause;
          pod.object.eviction_message = message;
        });
      } else if (const PodPtr pod = world_.truth().pod(id); pod && !pod->completes_an_index()) {
        audit_deletion(world_, *pod);
        ++world_.evictions[pod->workload];
        world_.delete_pod(id, grace);
      }
      return WriteResult::kDone;
    };
    write(id, apply, done);
  }
}

}  // namespace slicepack::chaos
