#include "cli/config_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/config_bookings.h"
#include "cli/config_teams.h"
#include "cli/config_values.h"
#include "cli/read_file.h"
#include "document/field.h"
#include "model/duration.h"
#include "model/labels.h"
#include "model/quantity.h"
#include "model/text.h"

namespace slicepack {
namespace {

using document::Field;
using namespace std::chrono_literals;

constexpr size_t kMaxBytes = size_t{1} << 20;
constexpr size_t kMaxFitResources = 64;
constexpr double kMaxWeight = 1e6;

double weight(const Field& field, double absent) {
  if (!field) return absent;
  std::string_view text = trim(field.value().text);
  const auto number = take_number(text);
  if (!number || !text.empty() || *number > kMaxWeight)
    field.expected("a number from 0 to 1000000");
  return *number;
}

std::optional<Duration> duration_or_never(const Field& field, Duration least,
                                          std::string_view range) {
  if (field.text() == "never" || field.text() == "Never") return std::nullopt;
  return read_duration(field, least, kYear, range);
}

void require_text(const Field& field, std::string_view only) {
  if (field.text(only) != only) field.expected(only);
}

std::vector<Field> at_most(const Field& map, size_t limit) {
  std::vector<Field> members = map.members();
  if (members.size() > limit) map.fail(fmt::format("may name at most {} resources", limit));
  return members;
}

// Kubernetes has only a few resources without a domain, so any other name without one is a typo.
void check_resource_name(const Field& member) {
  const std::string& name = member.key();
  if (const auto fault = label_key_fault(name)) member.fail("is no resource name: it " + *fault);
  if (!name.contains('/') && name != kCpu && name != kMemory && name != kPods &&
      name != "ephemeral-storage" && !name.starts_with("hugepages-")) {
    member.fail(
        "is no resource name; write cpu, memory, ephemeral-storage, hugepages-SIZE, or a name with "
        "its domain such as google.com/tpu");
  }
}

ScarceResource read_scarce(const Field& member) {
  check_resource_name(member);
  member.allow_only({"weight", "reservePerUnit"});
  ScarceResource scarce{.name = member.key(), .weight = weight(member["weight"], 1)};
  const Field reserve = member["reservePerUnit"];
  reserve.allow_only({kCpu, kMemory});
  for (const Field& quantity : reserve.members()) {
    const auto amount = parse_amount(quantity.key(), quantity.text("0"));
    if (!amount) quantity.fail("is wrong: " + amount.error());
    scarce.reserve_per_unit.set(quantity.key(), *amount);
  }
  return scarce;
}

FitResource read_fit(const Field& member) {
  const std::string& pattern = member.key();
  if (const size_t star = pattern.find('*'); star == std::string::npos) {
    check_resource_name(member);
  } else if (star + 1 != pattern.size()) {
    member.fail("may have only one '*', at its end");
  } else if (const auto fault = label_key_fault(pattern.substr(0, star) + "x")) {
    member.fail("matches no resource name: it " + *fault);
  }
  member.allow_only({"strategy", "weight"});
  const std::string strategy = member["strategy"].text("LeastAllocated");
  if (strategy != "LeastAllocated" && strategy != "MostAllocated") {
    member["strategy"].expected("LeastAllocated or MostAllocated");
  }
  return {.pattern = pattern,
          .strategy = strategy == "MostAllocated" ? FitStrategy::kMostAllocated
                                                  : FitStrategy::kLeastAllocated,
          .weight = weight(member["weight"], 1)};
}

Scoring read_scoring(const Field& scarce, const Field& field) {
  Scoring scoring;
  if (scarce) scoring.scarce.clear();
  for (const Field& member : at_most(scarce, kMaxScarceResources)) {
    scoring.scarce.push_back(read_scarce(member));
  }
  field.allow_only({"avoidanceWeight", "fitWeight", "fit"});
  scoring.avoidance_weight = weight(field["avoidanceWeight"], scoring.avoidance_weight);
  scoring.fit_weight = weight(field["fitWeight"], scoring.fit_weight);
  field["fit"].allow_only({"resources"});
  const Field resources = field["fit"]["resources"];
  if (resources) scoring.fit.clear();
  for (const Field& member : at_most(resources, kMaxFitResources)) {
    scoring.fit.push_back(read_fit(member));
  }
  return scoring;
}

Config read_config(const Field& root) {
  require_text(root["kind"], "Config");
  require_text(root["apiVersion"], "slicepack.io/v1alpha1");
  root.allow_only({"apiVersion", "kind", "schedulerName", "nominate", "directBinding",
                   "scarceResources", "scoring", "gangs", "teams", "fairShare", "bookings",
                   "capacity"});
  Config config;
  config.scheduler_name = root["schedulerName"].text(config.scheduler_name);
  // A pod's schedulerName has the syntax of a label key's prefix.
  if (label_key_fault(config.scheduler_name + "/x")) {
    root["schedulerName"].expected("a lower-case DNS name such as slicepack");
  }
  config.nominate = root["nominate"].boolean(config.nominate);
  config.direct_binding = root["directBinding"].boolean(config.direct_binding);
  config.scoring = read_scoring(root["scarceResources"], root["scoring"]);

  const Field gangs = root["gangs"];
  gangs.allow_only({"assembleTimeout", "starvationTimeout", "preemption", "preemptOthers",
                    "suspendVictims", "relocateAfter", "restartGrace", "incompleteTimeout",
                    "minRunTime", "maxGracePeriod"});

  config.assemble_timeout =
      read_duration(gangs["assembleTimeout"], 1ms, 24h, "above 0s and at most 24h")
          .value_or(config.assemble_timeout);
  config.starvation_timeout =
      read_duration(gangs["starvationTimeout"], 0s, kYear, "from 0s to 365d")
          .value_or(config.starvation_timeout);
  config.restart_grace = read_duration(gangs["restartGrace"], 0s, 24h, "from 0s to 24h")
                             .value_or(config.restart_grace);
  config.preemption = gangs["preemption"].boolean(config.preemption);
  config.preempt_others = gangs["preemptOthers"].boolean(config.preempt_others);
  config.suspend_victims = gangs["suspendVictims"].boolean(config.suspend_victims);
  const Field relocate_after = gangs["relocateAfter"];
  const Field incomplete_timeout = gangs["incompleteTimeout"];
  config.sets_relocate_after = !relocate_after.text().empty();
  config.sets_incomplete_timeout = !incomplete_timeout.text().empty();
  if (config.sets_relocate_after)
    config.relocate_after = duration_or_never(relocate_after, 0s, "never, or from 0s to 365d");
  if (config.sets_incomplete_timeout)
    config.incomplete_timeout =
        duration_or_never(incomplete_timeout, 1s, "never, or from 1s to 365d");
  config.min_run_time = read_duration(gangs["minRunTime"], 0s, kYear, "from 0s to 365d")
                            .value_or(config.min_run_time);
  // To the API server, a grace period of 0 is a forced deletion.
  config.max_grace_period = read_duration(gangs["maxGracePeriod"], 1s, kYear, "from 1s to 365d")
                                .value_or(config.max_grace_period);
  config.teams = read_teams(root["teams"]);
  root["fairShare"].allow_only({"halfLife"});
  config.half_life = read_duration(root["fairShare"]["halfLife"], 0s, kYear, "from 0s to 365d")
                         .value_or(config.half_life);
  config.bookings = read_bookings(root["bookings"], config.teams);

  const Field capacity = root["capacity"];
  capacity.allow_only({"formSlices", "taintStranded", "strandedAfter"});
  config.form_slices = capacity["formSlices"].boolean(config.form_slices);
  config.taint_stranded = capacity["taintStranded"].boolean(config.taint_stranded);
  config.stranded_after = read_duration(capacity["strandedAfter"], 0s, kYear, "from 0s to 365d")
                              .value_or(config.stranded_after);
  return config;
}

}  // namespace

std::expected<Config, std::string> parse_config(std::string_view text, std::string_view source) {
  const auto root = document::parse(text, {.max_bytes = kMaxBytes, .max_alias_bytes = kMaxBytes});
  if (!root) return std::unexpected(root.error().in(source));
  try {
    return read_config(Field(*root));
  } catch (const document::Error& error) {
    return std::unexpected(error.in(source));
  }
}

bool is_blank_document(std::string_view text) {
  const auto root = document::parse(text);
  return root && !Field(*root);
}

std::expected<Config, std::string> parse_whole_config(std::string_view text,
                                                      std::string_view source) {
  if (is_blank_document(text)) {
    return std::unexpected(
        fmt::format("{}:1: the file is empty; for the defaults, write {{}}", source));
  }
  return parse_config(text, source);
}

std::expected<std::string, std::string> read_config_text(const std::string& path) {
  return read_bounded_file(path, kMaxBytes);
}

std::expected<Config, std::string> load_config(const std::string& path) {
  return read_config_text(path).and_then(
      [&path](const std::string& text) { return parse_whole_config(text, path); });
}

}  // namespace slicepack
