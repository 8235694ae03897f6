#include "cli/config_teams.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/config_values.h"
#include "model/duration.h"
#include "model/labels.h"
#include "model/resources.h"
#include "model/text.h"

namespace slicepack {
namespace {

using document::Field;

constexpr size_t kMaxTeams = 1024;
constexpr int kMaxChips = 1'000'000'000;

Chips read_chips(const Field& field) {
  Chips chips;
  for (const Field& member : field.members()) {
    const std::string& name = member.key();
    const bool is_plain =
        name == kCpu || name == kMemory || name == kPods || name == "ephemeral-storage";
    if (name.empty() || is_plain ||
        (name.contains('/') ? label_key_fault(name) : label_value_fault(name))) {
      member.fail(
          "is neither an accelerator, such as tpu-v6e-slice, nor a device, such as nvidia.com/gpu");
    }
    chips[name] = *member.required().integer(0, kMaxChips);
  }
  return chips;
}

std::string read_namespace(const Field& item) {
  std::string pattern = item.required().text();
  std::string example = pattern;
  if (const size_t star = example.find('*'); star != std::string::npos) example[star] = 'x';
  if (example.contains('.') || example.size() > 63 || label_key_fault(example + "/x")) {
    item.expected("a namespace's name, with at most one '*'");
  }
  return pattern;
}

double read_weight(const Field& field) {
  const std::string text = field.text("1");
  std::string_view rest = trim(text);
  const auto number = take_number(rest);
  if (!number || !rest.empty() || *number < 0.001 || *number > 1e6) {
    field.expected("a number from 0.001 to 1000000");
  }
  return *number;
}

void check_alone(const Field& item, const std::string& pattern, const std::vector<Team>& others) {
  for (const Team& other : others) {
    for (const std::string& theirs : other.namespaces) {
      if (!patterns_overlap(pattern, theirs)) continue;
      item.fail(
          fmt::format("is {}, which overlaps {} of team {}; a namespace may be in only one team",
                      quote(pattern), quote(theirs), other.name));
    }
  }
}

Team read_team(const Field& field, const std::vector<Team>& others) {
  if (const auto fault = label_value_fault(field.key()); fault || field.key().empty()) {
    field.fail("is no name for a team: it " + fault.value_or("is empty"));
  }
  field.allow_only({"namespaces", "guaranteed", "limit", "weight", "maxRuntime"});
  Team team{.name = field.key(),
            .guaranteed = read_chips(field["guaranteed"]),
            .limit = read_chips(field["limit"]),
            .weight = read_weight(field["weight"]),
            .max_runtime = read_duration(field["maxRuntime"], std::chrono::seconds(1), kYear,
                                         "from 1s to 365d")};
  for (const Field& item : field["namespaces"].items()) {
    check_alone(item, team.namespaces.emplace_back(read_namespace(item)), others);
  }
  if (team.namespaces.empty() && team.name != kDefaultTeam) {
    field.fail("has no namespaces; list at least one");
  }
  for (const auto& [name, limit] : team.limit) {
    const auto guaranteed = team.guaranteed.find(name);
    if (guaranteed == team.guaranteed.end() || guaranteed->second <= limit) continue;
    field["limit"][name].fail(
        fmt::format("is {}, which is below the {} that are guaranteed", limit, guaranteed->second));
  }
  return team;
}

}  // namespace

std::vector<Team> read_teams(const Field& teams) {
  std::vector<Team> result;
  for (const Field& member : teams.members()) {
    if (result.size() == kMaxTeams) teams.fail(fmt::format("may name at most {} teams", kMaxTeams));
    result.push_back(read_team(member, result));
  }
  if (!result.empty() && !std::ranges::contains(result, kDefaultTeam, &Team::name)) {
    result.push_back({.name = std::string(kDefaultTeam)});
  }
  return result;
}

}  // namespace slicepack
