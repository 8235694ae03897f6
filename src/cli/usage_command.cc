#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands.h"
#include "cli/inspect_sources.h"
#include "cli/stored_state.h"
#include "cli/usage_source.h"
#include "kube/decoding/timestamp.h"
#include "kube/state/archive.h"
#include "model/duration.h"
#include "model/text.h"
#include "model/time_text.h"

namespace slicepack {
namespace {

struct UsageFlags : UserFlags {
  std::optional<std::string> since;
  std::optional<std::string> until;
};

std::expected<Time, Failure> time_named(std::string_view flag,
                                        const std::optional<std::string>& text, Time absent,
                                        Time now) {
  if (!text) return absent;
  for (const char* rest : {"", "T00:00:00Z", "-01T00:00:00Z"}) {
    if (const auto time = parse_timestamp(*text + rest)) return std::max(*time, Time());
  }
  if (const auto ago = parse_duration(*text)) return std::max(now - *ago, Time());
  return bad_input(fmt::format(
      "{} {} is none of these: a month (2027-03), a day (2027-03-01), a time with its zone "
      "(2027-03-01T09:00:00Z), or a time ago (30d)",
      flag, quote(*text)));
}

std::expected<UsageReport, Failure> read_from_cluster(const UserCluster& cluster, Time since,
                                                      Time until, Time now) {
  const auto stored = read_stored_state(cluster);
  if (!stored) return std::unexpected(stored.error());
  const state::Usage& accounts = stored->state.usage;
  if (!accounts.in_use.empty() &&
      std::min(until, now) > accounts.counted_to + 2 * state::kUsageInterval) {
    say(fmt::format("slicepack has stored nothing since {}; it counts the rest when it runs again",
                    format_timestamp(accounts.counted_to)));
  }
  const auto report = read_usage(*cluster.client, stored->location, accounts, since, until, now);
  if (!report) return failed(report.error());
  return *report;
}

Output report_usage(const UsageFlags& flags) {
  const Time now = wall_clock();
  const auto since = time_named("--since", flags.since, Time(), now);
  if (!since) return std::unexpected(since.error());
  const auto until = time_named("--until", flags.until, now + std::chrono::days(1), now);
  if (!until) return std::unexpected(until.error());
  if (flags.since && flags.until && *since >= *until)
    return bad_input("--since must be earlier than --until");
  if (*since > now) return bad_input("--since is in the future");
  if (const Time kept = state::first_kept_day(now); *until <= kept) {
    return bad_input("--until is too early: usage is kept from " + format_timestamp(kept));
  }

  const auto read = [&](const UserCluster& cluster) {
    return read_from_cluster(cluster, *since, *until, now);
  };
  auto report = flags.server.empty() ? open_cluster(flags).and_then(read)
                                     : ask_for_usage(flags.server, *since, *until);
  if (!report) return std::unexpected(report.error());
  if (!flags.ns.empty())
    std::erase_if(report->rows, [&](const state::UsageRow& row) { return row.ns != flags.ns; });
  if (flags.json()) return to_json(*report) + "\n";
  return flags.output == "csv" ? to_csv(*report) : to_table(*report);
}

}  // namespace

void add_usage_command(CLI::App& app, Action& action) {
  const auto flags = std::make_shared<UsageFlags>();
  CLI::App* command =
      app.add_subcommand("usage", "Show the chip-hours that each team and namespace has used");
  command->add_option("--since", flags->since, "The start; by default, the first day that is kept")
      ->type_name("TIME");
  command->add_option("--until", flags->until, "The end, which is left out; by default, now")
      ->type_name("TIME");
  add_report_flags(*command, *flags, {"table", "json", "csv"});
  add_namespace_flags(*command, *flags, "One namespace; all by default");
  command->footer(
      "A TIME is a month, a day, a time with its zone, or a time ago such as 30d. Usage is\n"
      "kept by the day in UTC, and a day counts whole if any of it is in the period.\n\n"
      "  slicepack usage --since 2026-11 --until 2026-12 -o csv");
  command->callback(
      [&action, flags] { action = [flags] { return print_output(report_usage(*flags)); }; });
}

}  // namespace slicepack
