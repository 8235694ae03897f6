#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "engine/tier.h"
#include "model/booking.h"
#include "model/pod.h"
#include "model/team.h"
#include "model/time.h"

// Copies of the engine's state, for people and for metrics.
namespace slicepack {

enum class SliceState { kFree, kReserved, kUsed, kBroken };

// kStranded: idle, but in a slice that is broken, or that is owned or partly used by others.
enum class ChipState { kFree, kReserved, kUsed, kStranded };

enum class Phase {
  kWaiting,     // Feasible, but not now.
  kInfeasible,  // Would not fit even if the present nodes were empty.
  kIncomplete,  // Lacks members, or its members disagree.
  kBackingOff,  // Timed out, or refused by kube-scheduler.
  kReserved,    // Has room; nothing is bound yet.
  kRunning,     // Every member is bound.
  kDegraded,    // Started, but some member is missing, unbound, or on a lost host.
};

// The lower-case words that users see: "free", "backing_off".
std::string_view name_of(SliceState state);
std::string_view name_of(ChipState state);
std::string_view name_of(Phase state);

struct HostStatus {
  std::string name;
  ChipState state = ChipState::kFree;
  std::string gang;       // NAMESPACE/NAME of the gang that has the host, if any.
  std::string fault;      // Why the host is unusable, if so: "not ready".
  std::string held_for;   // NAMESPACE/NAME of the waiter that lends the host to `gang`, if any.
  std::string pod;        // NAMESPACE/NAME of a pod that uses its chips, if no gang has it.
  std::string suspicion;  // Why the host is suspect, if so: "2 outages".
  std::optional<Time> down_at;        // When the host is due for maintenance or removal.
  std::vector<std::string> bookings;  // The bookings that have chosen the host, by start.
  // A reserved host that is only kept for a workload which cannot start yet. `top` counts that
  // workload's chips as waiting.
  bool held = false;
};

// A whole slice. Sub-slices show as hosts that have different gangs.
struct SliceStatus {
  std::string name;
  std::string pool;
  std::string accelerator;
  std::string topology;
  SliceState state = SliceState::kFree;
  int chips_per_host = 0;
  int expected_hosts = 0;
  int usable_hosts = 0;
  std::vector<std::string> gangs;  // NAMESPACE/NAME
  std::vector<HostStatus> hosts;
  bool cordoned = false;  // Every host is cordoned, so the slice is out of use on purpose.

  // The earliest `down_at` of the slice's hosts.
  [[nodiscard]] std::optional<Time> down_at() const;
  // The bookings that have chosen any of the slice's hosts.
  [[nodiscard]] std::vector<std::string> bookings() const;
};

struct PodStatus {
  PodRef ref;
  std::string gang;   // The gang's name, if the pod is a member.
  std::string node;   // Where the pod is bound or planned.
  std::string slice;  // That node's slice, or the gang's sub-slice.
  bool bound = false;
  std::string reason;      // Why the pod is not bound.
  std::string path;        // How slicepack bound the pod, if it did.
  std::string unmodelled;  // Why only kube-scheduler can tell which nodes take the pod, if so.
};

struct GangStatus {
  std::string ns;
  std::string name;
  std::string set;  // The gang set's name, if any.
  Phase state = Phase::kWaiting;
  int size = 0;
  int present = 0;
  int bound = 0;
  int32_t priority = 0;
  Time created;
  std::optional<int> place_in_line;  // From 1, among the waiters that want the same room.
  std::vector<std::string> slices;
  std::string reason_code;  // A short fixed word for metrics; empty when running.
  std::string reason;       // In full, with names and the place in line.
  std::vector<PodStatus> members;
  std::string team;         // Empty if no teams are configured.
  std::string accelerator;  // A TPU accelerator label, or a resource such as nvidia.com/gpu.
  int64_t chips = 0;        // With all its members.
  std::string
      standing;  // "booked", "guaranteed" or "borrowed", if it has room and there are teams.
  std::optional<Time> started;
  // Known only if the work in the gang's way has declared run times, or a booking covers the gang.
  std::optional<Time> starts_by;
  std::string topology;  // The topology that the gang asks for, if any.
  bool put_off = false;  // Planning the gang is left to a later quantum.
  bool spare = false;    // The gang's elastic set can do without this gang.
  std::string booking;   // The booking that the gang counts against, if any.
  // What may end the gang's run, apart from preemption by a higher tier.
  std::vector<std::string> notices;
  std::string id;  // Tells gangs of one name apart, such as those of a Deployment's revisions.
};

// What one namespace has of one accelerator, and wants. Single pods count too.
struct ChipUsage {
  std::string team;  // Empty if no teams are configured.
  std::string ns;
  std::string accelerator;
  int64_t used = 0;
  int64_t reserved = 0;
  int64_t waiting = 0;
  int64_t borrowed = 0;  // Of those that are used or reserved.
  int64_t booked = 0;    // Of those that are used or reserved.
  int64_t queued = 0;    // Gangs and single pods that have not started, and lack room.
  std::string resource;  // The accelerator's, such as google.com/tpu.
};

struct BookingStatus {
  Booking booking;
  bool has_started = false;
  std::vector<std::string> slices;  // The names of the slices that are chosen for the booking.
  int used = 0;                     // How many of the booked slices the team's gangs have.
  std::string risk;                 // Why the booking may not be met, if so.
};

// Room that is kept for the unbound pods of one gang, gang set or single pod.
struct KeptRoom {
  enum class Kind { kReservation, kStarvationHold, kPreemptionHold, kRestartHold, kRelocationHold };
  struct Spot {
    std::string node;
    std::string uid;  // Of the pod that is planned there, if any.
  };

  Kind kind = Kind::kReservation;
  std::string owner;  // NAMESPACE/NAME
  // The UID of one of the owner's live pods, and of a bound pod if there is any. May be empty for a
  // restart or relocation hold.
  std::string uid;
  std::vector<Spot> spots;  // One for each member, which need not exist yet.
  Tier tier;
};

struct Totals {
  std::map<Phase, int> gangs;
  std::map<std::string, int> waiting_by_reason;  // Gangs that are not running, by reason code.
  // By accelerator, topology and state.
  std::map<std::tuple<std::string, std::string, SliceState>, int> slices;
  std::map<std::pair<std::string, ChipState>, int64_t> chips;
  // The creation time of the oldest feasible gang that has not started.
  std::optional<Time> oldest_waiter;
  // Since when a started gang has lacked pods, in room that a waiter could use.
  std::optional<Time> oldest_incomplete;
  std::vector<ChipUsage> usage;  // Only if there are teams; each guarantee and limit has a row.
  Chips overcommitted;           // For each accelerator that is guaranteed.
  int suspect_hosts = 0;
  std::vector<BookingStatus> bookings;
  // By team and accelerator, while this process has led.
  std::map<std::pair<std::string, std::string>, Duration> chip_time;
};

}  // namespace slicepack
