#include <CLI/CLI.hpp>
#include <iostream>
#include <memory>

#include "cli/commands.h"
#include "cli/config_file.h"
#include "cli/manifest_files.h"
#include "kube/decoding/timestamp.h"
#include "model/text.h"
#include "report/terminal.h"
#include "simulate/driver.h"
#include "simulate/output.h"

namespace slicepack {
namespace {

struct SimulateFlags {
  ManifestFiles files;
  std::string config;
  std::string output = "table";
  std::string now;
  bool preempt = false;
};

int refuse(const std::string& error) {
  std::cerr << "slicepack: " << printable(error) << '\n';
  return kExitBadInput;
}

int run_simulation(const SimulateFlags& flags) {
  std::expected<Config, std::string> config;
  if (!flags.config.empty()) config = load_config(flags.config);
  if (!config) return refuse(config.error());
  const auto now = flags.now.empty() ? wall_clock() : parse_timestamp(flags.now);
  if (!now)
    return refuse("--now " + quote(flags.now) + " is not a time such as 2027-03-01T09:00:00Z");
  auto scenario = load_scenario(flags.files);
  if (!scenario) return refuse(scenario.error());

  const auto evictions = flags.preempt ? simulate::Evictions::kOn : simulate::Evictions::kOff;
  const simulate::Outcome outcome = simulate::run(std::move(*scenario), *config, evictions, now);
  std::cout << (flags.output == "json" ? to_json(outcome) : to_table(outcome)) << std::flush;
  if (!std::cout) return refuse("the result could not be written");
  for (const std::string& note : outcome.notes) std::cerr << "note: " << printable(note) << '\n';
  return outcome.placed() == outcome.pods.size() && !outcome.has_skipped_workload ? 0
                                                                                  : kExitFailure;
}

}  // namespace

void add_simulate_command(CLI::App& app, Action& action) {
  const auto flags = std::make_shared<SimulateFlags>();
  CLI::App* command =
      app.add_subcommand("simulate", "Show offline whether pods would fit, where, and if not, why");
  command
      ->add_option("-f,--filename", flags->files.paths,
                   "Nodes, pods, volumes and workloads: YAML or JSON files, folders, or - for "
                   "standard input")
      ->type_name("FILE")
      ->required();
  command->add_flag("-R,--recursive", flags->files.recursive, "Also read folders within folders");
  command->add_option("-n,--namespace", flags->files.ns, "For objects that name no namespace")
      ->capture_default_str();
  command->add_option("--config", flags->config, "The configuration file")->type_name("FILE");
  command->add_flag("--preempt", flags->preempt, "Also evict, and list the pods that would go");
  command
      ->add_option("--now", flags->now,
                   "Judge bookings and maintenance as at this time, in RFC 3339")
      ->type_name("TIME");
  command->add_option("-o,--output", flags->output, "The output's format")
      ->check(CLI::IsMember({"table", "json"}))
      ->capture_default_str();
  command->footer(
      "Exits 0 if every unbound pod is placed, 1 if some are not or a workload is of an "
      "unknown\nkind, and 2 on bad input.\n\n"
      "  kubectl get nodes,pods -A -o yaml | slicepack simulate -f - -f job.yaml");
  command->callback([flags, &action] { action = [flags] { return run_simulation(*flags); }; });
}

}  // namespace slicepack
