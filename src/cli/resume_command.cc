#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <memory>
#include <vector>

#include "cli/commands.h"
#include "cli/user_command.h"
#include "kube/decoding/decode_workload.h"
#include "kube/decoding/workload_paths.h"
#include "kube/writing/workload_writes.h"
#include "model/text.h"

namespace slicepack {
namespace {

bool may_be_suspended(WorkloadKind kind) {
  return kind == WorkloadKind::kJob || kind == WorkloadKind::kJobSet || is_kubeflows(kind);
}

// After a failure with one kind or workload, the others are still resumed.
Output resume_victims(const UserFlags& flags) {
  const auto cluster = open_cluster(flags);
  if (!cluster) return std::unexpected(cluster.error());
  Client& client = *cluster->client;
  const std::string signature = cluster->config.signature();
  std::vector<std::string> faults;
  int resumed = 0;
  for (const WorkloadResource& resource : kWorkloadResources) {
    if (!may_be_suspended(resource.id)) continue;
    std::vector<WorkloadObject> marked;
    const auto listed = client.list(path_of(resource.id, flags.ns), kAcceptJson, [&](Json item) {
      auto object = decode_workload(resource.id, item);
      if (object && object->mark == signature) marked.push_back(*std::move(object));
    });
    if (!listed && !(resource.is_custom() && listed.error().status == 404)) {
      faults.push_back(
          fmt::format("cannot list {}: {}", resource.plural, listed.error().describe()));
      if (listed.error().status == 0) break;
    }
    for (const WorkloadObject& object : marked) {
      const WriteOutcome outcome =
          carry_out(client, Resume{object.ref, object.generation, signature}, {});
      if (outcome.result == WriteResult::kDone) {
        resumed += object.is_suspended_by(signature);
      } else if (outcome.result != WriteResult::kGone) {
        faults.push_back(fmt::format("cannot resume {} {}/{}: {}", resource.kind, object.ref.ns,
                                     object.ref.name, outcome.error));
      }
    }
  }
  const std::string summary = fmt::format("Resumed {}", count_of(resumed, "workload"));
  if (faults.empty()) return summary + ".\n";
  return failed(fmt::format("{}. {}", fmt::join(faults, "; "), summary));
}

}  // namespace

void add_resume_command(CLI::App& app, Action& action) {
  const auto flags = std::make_shared<UserFlags>();
  CLI::App* command =
      app.add_subcommand("resume", "Resume the victims that a stopped slicepack left suspended");
  add_cluster_flags(*command, *flags);
  add_namespace_flags(*command, *flags, "Only this namespace; all by default");
  command->footer("What a user or another controller has suspended stays suspended.");
  command->callback(
      [&action, flags] { action = [flags] { return print_output(resume_victims(*flags)); }; });
}

}  // namespace slicepack
