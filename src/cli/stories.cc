#include "cli/stories.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "cli/inspect_sources.h"
#include "kube/decoding/workload_paths.h"
#include "kube/decoding/workload_state.h"

namespace slicepack {
namespace {

constexpr std::ptrdiff_t kEventsInAStory = 10;

// A controller writes these events for every pod.
bool is_routine(const Remark& event) {
  return event.reason == "SuccessfulCreate" || event.reason == "SuccessfulDelete";
}

std::optional<Story> read_story(Client& client, const WorkloadOwner& workload,
                                std::vector<Remark> events) {
  std::erase_if(events, [&](const Remark& event) {
    return event.pod.ns != workload.ns || event.kind != workload.kind;
  });
  const auto path = owner_path(workload);
  if (!path) return std::nullopt;
  const ApiReply reply = client.read({.path = *path});
  if (!reply.ok() && events.empty()) return std::nullopt;

  Story story{.ns = workload.ns, .kind = workload.kind, .name = workload.name};
  JsonParser parser;
  const Json object = parser.parse(reply.body).value_or(Json());
  if (reply.ok()) {
    story.state = describe_inactivity(object);
    story.warning = deadline_warning(object);
  } else if (reply.status == 404 && object["details"]["name"].text() == workload.name) {
    story.state = "no longer exists";
  }
  // An earlier workload may have had the name.
  const std::string uid(reply.ok() ? object["metadata"]["uid"].text() : events.back().pod.uid);
  std::erase_if(events, [&](const Remark& event) {
    return is_routine(event) || (!event.pod.uid.empty() && !uid.empty() && event.pod.uid != uid);
  });
  story.events.assign(events.end() - std::min(std::ssize(events), kEventsInAStory), events.end());
  return story;
}

}  // namespace

std::vector<Story> read_stories(Client& client, const std::string& ns, const WorkloadName& wanted) {
  if (!is_object_name(wanted.name) || wanted.kind == "Pod") return {};
  const auto events =
      list_events(client, ns, "involvedObject.name=" + wanted.name).value_or(std::vector<Remark>());
  std::set<std::string> namespaces;
  if (!ns.empty()) namespaces.insert(ns);
  for (const Remark& event : events) namespaces.insert(event.pod.ns);

  std::vector<Story> stories;
  for (const std::string& each : namespaces) {
    for (const WorkloadOwner& workload : workloads_named(each, wanted.name)) {
      if (!wanted.kind.empty() && workload.kind != wanted.kind) continue;
      if (auto story = read_story(client, workload, events)) stories.push_back(*std::move(story));
    }
  }
  return stories;
}

}  // namespace slicepack
