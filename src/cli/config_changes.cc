#include "cli/config_changes.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "cli/config_file.h"

namespace slicepack {
namespace {

// The order of a map's keys means nothing.
template <typename Entry>
bool have_same_entries(const std::vector<Entry>& a, const std::vector<Entry>& b, auto fields) {
  return std::ranges::is_permutation(a, b, {}, fields, fields);
}

// Every key that Config::reload leaves out.
std::vector<std::string_view> keys_awaiting_restart(const Config& running, const Config& file) {
  const Scoring& was = running.scoring;
  const Scoring& is = file.scoring;
  const auto scarce = [](const ScarceResource& each) {
    return std::tie(each.name, each.weight, each.reserve_per_unit);
  };
  const auto fit = [](const FitResource& each) {
    return std::tie(each.pattern, each.strategy, each.weight);
  };
  std::vector<std::string_view> keys;
  const auto check = [&keys](std::string_view key, bool same) {
    if (!same) keys.push_back(key);
  };
  check("schedulerName", running.scheduler_name == file.scheduler_name);
  check("nominate", running.nominate == file.nominate);
  check("directBinding", running.direct_binding == file.direct_binding);
  check("scarceResources", have_same_entries(was.scarce, is.scarce, scarce));
  check("scoring.avoidanceWeight", was.avoidance_weight == is.avoidance_weight);
  check("scoring.fitWeight", was.fit_weight == is.fit_weight);
  check("scoring.fit.resources", have_same_entries(was.fit, is.fit, fit));
  check("gangs.assembleTimeout", running.assemble_timeout == file.assemble_timeout);
  check("capacity.formSlices", running.form_slices == file.form_slices);
  check("capacity.taintStranded", running.taint_stranded == file.taint_stranded);
  return keys;
}

bool removes_a_name(const auto& before, const auto& after) {
  return std::ranges::any_of(before, [&after](const auto& old) {
    return std::ranges::none_of(after, [&old](const auto& each) { return each.name == old.name; });
  });
}

bool removes_a_promise(const Config& before, const Config& after) {
  return removes_a_name(before.teams, after.teams) ||
         removes_a_name(before.bookings, after.bookings);
}

}  // namespace

ConfigChanges::ConfigChanges(std::string path, std::string text, Config config)
    : path_(std::move(path)),
      config_(std::move(config)),
      settled_(text),
      latest_(std::move(text)) {}

std::optional<ConfigChanges::Change> ConfigChanges::look(Text text, bool is_being_written,
                                                         Clock::time_point now) {
  if (text != latest_) {
    latest_ = std::move(text);
    latest_since_ = now;
  }
  const Clock::duration lasted = now - latest_since_;
  if (latest_ == settled_ || lasted < (is_being_written ? kWriterTime : kSettlingTime))
    return std::nullopt;
  Change change = judge(latest_);
  if (change) {
    if (lasted < kRemovalTime && removes_a_promise(config_, change->config)) return std::nullopt;
    config_ = change->config;
  }
  settled_ = latest_;
  return change;
}

ConfigChanges::Change ConfigChanges::judge(const Text& text) const {
  if (!text) return std::unexpected(text.error());
  const auto file = parse_whole_config(*text, path_);
  if (!file) return std::unexpected(file.error());
  Reload reload{config_, keys_awaiting_restart(config_, *file)};
  reload.config.reload(*file);
  return reload;
}

}  // namespace slicepack
