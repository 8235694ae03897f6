#include "model/team.h"

#include <algorithm>

namespace slicepack {
namespace {

bool matches_pattern(std::string_view pattern, std::string_view name) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == name;
  return name.size() + 1 >= pattern.size() && name.starts_with(pattern.substr(0, star)) &&
         name.ends_with(pattern.substr(star + 1));
}

}  // namespace

bool Team::lists(std::string_view ns) const {
  return std::ranges::any_of(namespaces,
                             [ns](const std::string& each) { return matches_pattern(each, ns); });
}

const Team* find_team(std::span<const Team> teams, std::string_view ns) {
  if (teams.empty()) return nullptr;
  static const Team unlisted{.name = std::string(kDefaultTeam)};
  const Team* fallback = &unlisted;
  for (const Team& team : teams) {
    if (team.lists(ns)) return &team;
    if (team.name == kDefaultTeam) fallback = &team;
  }
  return fallback;
}

bool patterns_overlap(std::string_view a, std::string_view b) {
  if (!a.contains('*')) return matches_pattern(b, a);
  if (!b.contains('*')) return matches_pattern(a, b);
  const std::string_view a_head = a.substr(0, a.find('*'));
  const std::string_view b_head = b.substr(0, b.find('*'));
  const std::string_view a_tail = a.substr(a_head.size() + 1);
  const std::string_view b_tail = b.substr(b_head.size() + 1);
  return (a_head.starts_with(b_head) || b_head.starts_with(a_head)) &&
         (a_tail.ends_with(b_tail) || b_tail.ends_with(a_tail));
}

}  // namespace slicepack
