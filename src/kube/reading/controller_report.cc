#include "kube/reading/controller_report.h"

#include <fmt/format.h>

#include "kube/decoding/timestamp.h"
#include "kube/decoding/workload_paths.h"
#include "kube/decoding/workload_state.h"
#include "model/text.h"

namespace slicepack {
namespace {

// The cause of the controller's latest failure to create a pod, unless it has made one since.
std::string creation_failure(Client& client, const WorkloadOwner& controller, Time newest_pod,
                             const std::stop_token& stop) {
  constexpr size_t kLongestCause = 400;
  // Pods are created in batches, and times are in whole seconds.
  Time latest = newest_pod - std::chrono::seconds(2);
  std::string cause;
  const std::string path =
      with_query(fmt::format("/api/v1/namespaces/{}/events", url_escape(controller.ns)),
                 "fieldSelector", "reason=FailedCreate,involvedObject.name=" + controller.name);
  const auto note = [&](Json event) {
    const auto time = parse_timestamp(event["lastTimestamp"].text());
    if (event["involvedObject"]["uid"].text() != controller.uid || !time || *time < latest) return;
    latest = *time;
    // The text before this phrase names the pod, and so differs at every try.
    constexpr std::string_view kForbidden = " is forbidden: ";
    const std::string_view message = event["message"].text();
    const size_t at = message.find(kForbidden);
    cause = shorten(at == std::string_view::npos ? message : message.substr(at + kForbidden.size()),
                    kLongestCause);
  };
  if (!client.list(path, kAcceptJson, note, stop) || cause.empty()) return "";
  return fmt::format("its {} cannot create the others (FailedCreate: {})", controller.kind, cause);
}

}  // namespace

ControllerReport ask_controller(Client& client, const StatusSummary& gang,
                                const std::stop_token& stop) {
  const auto controller = controller_of(gang.first);
  const auto path = controller ? owner_path(*controller) : std::nullopt;
  if (!path) return {};
  ControllerReport report;
  const ApiReply reply = client.send({.path = *path, .patience = std::chrono::seconds(5)}, stop);
  JsonParser parser;
  const Json object = parser.parse(reply.body).value_or(Json());
  if (reply.ok() && object["metadata"]["uid"].text() == controller->uid) {
    report.warning = deadline_warning(object);
  }
  if (gang.has_too_few) report.holdup = gang.size_advice;
  if (gang.lacks_pods() && report.holdup.empty()) {
    report.holdup = creation_failure(client, *controller, gang.newest, stop);
  }
  return report;
}

}  // namespace slicepack
