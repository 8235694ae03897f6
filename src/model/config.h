#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/booking.h"
#include "model/resources.h"
#include "model/team.h"
#include "model/time.h"

namespace slicepack {

struct ScarceResource {
  std::string name;
  double weight = 1;
  Resources reserve_per_unit;  // cpu and memory to keep free for each idle unit.
};

enum class FitStrategy { kLeastAllocated, kMostAllocated };

struct FitResource {
  std::string pattern;  // A resource name, or a prefix and one '*'.
  FitStrategy strategy = FitStrategy::kLeastAllocated;
  double weight = 1;
};

inline constexpr size_t kMaxScarceResources = 32;
// About 15 ms of planning.
inline constexpr int64_t kStepsPerQuantum = 100'000;

struct Scoring {
  std::vector<ScarceResource> scarce{{.name = std::string(kTpu)}, {.name = std::string(kGpu)}};
  double avoidance_weight = 1;
  double fit_weight = 0;
  std::vector<FitResource> fit{{.pattern = std::string(kCpu)}, {.pattern = std::string(kMemory)}};
};

// The configuration file's content, with its defaults. docs/configuration.md explains each key.
struct Config {
  std::string scheduler_name = "slicepack";
  bool nominate = true;
  bool direct_binding = false;
  Scoring scoring;
  Duration assemble_timeout = std::chrono::seconds(60);
  Duration starvation_timeout = std::chrono::minutes(5);
  bool preemption = true;
  bool preempt_others = false;
  bool suspend_victims = true;
  std::optional<Duration> relocate_after = std::chrono::minutes(2);  // Absent is "never".
  Duration restart_grace = std::chrono::seconds(60);
  std::optional<Duration> incomplete_timeout = std::chrono::minutes(30);  // Absent is "never".
  // Kueue has timeouts of its own, so these two apply to its workloads only if the file sets them.
  bool sets_relocate_after = false;
  bool sets_incomplete_timeout = false;
  Duration min_run_time{0};
  Duration max_grace_period = std::chrono::hours(1);
  std::vector<Team> teams;
  Duration half_life = std::chrono::days(7);  // Of past chip time, as fair share counts it.
  std::vector<Booking> bookings;
  bool form_slices = false;
  bool taint_stranded = false;
  Duration stranded_after = std::chrono::minutes(5);

  // Not in the file: how many bind calls the server can hold open at once.
  int barrier_capacity = 24576;
  // Not in the file: whether pods' owners come from a separate watch, which may lag the pod watch.
  bool watches_owners = false;
  // Not in the file: whether the engine's driver calls Engine::note_holdup.
  bool reads_holdups = false;
  // Not in the file: whether the engine's driver carries out SaveState.
  bool stores_state = false;
  // Not in the file: whether the engine reports its decisions as Displacement and Granted.
  bool reports_grounds = false;
  // Not in the file: the quantum in a small fleet, which is how many steps of planning one
  // namespace may take before calls are answered again. If absent, planning is never put off.
  std::optional<int64_t> steps_per_quantum;

  // Takes from `other` the settings that can change without a restart.
  void reload(const Config& other) {
    starvation_timeout = other.starvation_timeout;
    preemption = other.preemption;
    preempt_others = other.preempt_others;
    suspend_victims = other.suspend_victims;
    relocate_after = other.relocate_after;
    restart_grace = other.restart_grace;
    incomplete_timeout = other.incomplete_timeout;
    sets_relocate_after = other.sets_relocate_after;
    sets_incomplete_timeout = other.sets_incomplete_timeout;
    min_run_time = other.min_run_time;
    max_grace_period = other.max_grace_period;
    teams = other.teams;
    half_life = other.half_life;
    bookings = other.bookings;
    stranded_after = other.stranded_after;
  }

  // The scheduler's name as a label value. It tells this installation's marks from another's.
  [[nodiscard]] std::string signature() const {
    constexpr size_t kLongestValue = 63;
    return scheduler_name.substr(0, scheduler_name.find_last_not_of(".-", kLongestValue - 1) + 1);
  }

  // Empty if there are no teams.
  [[nodiscard]] std::string_view team_of(std::string_view ns) const {
    const Team* team = find_team(teams, ns);
    return team != nullptr ? std::string_view(team->name) : "";
  }

  // The longest that a bind call is held. kube-scheduler's httpTimeout must be longer; the chart
  // sets it to assembleTimeout + 4m.
  [[nodiscard]] Duration longest_bind() const {
    return assemble_timeout + std::chrono::seconds(210);
  }
};

}  // namespace slicepack
