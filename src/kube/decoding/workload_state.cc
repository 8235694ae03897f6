#include "kube/decoding/workload_state.h"

#include <fmt/format.h>

#include <algorithm>

#include "kube/decoding/timestamp.h"
#include "model/keys.h"
#include "model/resources.h"
#include "model/text.h"
#include "model/time_text.h"
#include "workload/kinds/labels.h"

namespace slicepack {
namespace {

bool holds_true(Json flag) { return !flag.is_null() && flag.dump() == "true"; }

int64_t count_at(Json value, int64_t otherwise) {
  return std::clamp<int64_t>(value.integer().value_or(otherwise), 0, INT32_MAX);
}

}  // namespace

std::string deadline_warning(Json object) {
  const Json spec = object["spec"];
  const int64_t seconds = count_at(spec["activeDeadlineSeconds"], 0);
  const auto start = parse_timestamp(object["status"]["startTime"].text());
  if (object["kind"].text() != "Job" || seconds == 0 || !start ||
      !describe_inactivity(object).empty()) {
    return "";
  }
  return fmt::format(
      "The Job's activeDeadlineSeconds ({}) runs while it waits, so it fails at {} whether it has "
      "started or not; to limit only the run, set activeDeadlineSeconds in the pod template "
      "instead",
      seconds, format_timestamp(*start + std::chrono::seconds(seconds)));
}

std::string describe_inactivity(Json object) {
  constexpr size_t kLongestMessage = 400;
  if (!object["metadata"]["deletionTimestamp"].is_null()) return "being deleted";
  for (const Json condition : object["status"]["conditions"].elements()) {
    if (condition["status"].text() != "True") continue;
    const std::string_view type = condition["type"].text();
    if (type == "Complete" || type == "Completed" || type == "Succeeded") return "completed";
    if (type == "Failed" || type == "FailureTarget") {
      return fmt::format("failed ({}: {})", condition["reason"].text(),
                         shorten(condition["message"].text(), kLongestMessage));
    }
  }
  const Json spec = object["spec"];
  if (holds_true(spec["suspend"]) &&
      !object["metadata"]["annotations"][keys::kSuspendedBy].is_null())
    return "evicted, and suspended until its pods have gone; slicepack then resumes it";
  if (holds_true(spec["suspend"]) || holds_true(spec["runPolicy"]["suspend"])) {
    const std::string_view queue = object["metadata"]["labels"][keys::kueue::kQueue].text();
    return queue.empty() ? "suspended"
                         : fmt::format(
                               "suspended until Kueue admits it from the queue {}; `kubectl "
                               "describe workloads` says why it has not",
                               quote(queue));
  }
  return spec["replicas"].integer() == 0 || spec["parallelism"].integer() == 0 ? "scaled to zero"
                                                                               : "";
}

}  // namespace slicepack
