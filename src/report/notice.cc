#include "report/notice.h"

#include <string_view>
#include <utility>

#include "kube/decoding/timestamp.h"
#include "model/text.h"
#include "model/time_text.h"

namespace slicepack {
namespace {

constexpr std::string_view kNoticePod = "status.slicepack.io/pod-uid";
constexpr std::string_view kNoticeState = "status.slicepack.io/state";
constexpr std::string_view kNoticeCode = "status.slicepack.io/reason-code";
constexpr std::string_view kNoticeReason = "status.slicepack.io/reason";
constexpr std::string_view kNoticeTeam = "status.slicepack.io/team";
constexpr std::string_view kNoticePlace = "status.slicepack.io/place-in-line";
constexpr std::string_view kNoticeStart = "status.slicepack.io/starts-by";

}  // namespace

// Every key is always written, as a patch that omits a key would leave its old value.
Labels to_annotations(const Notice& notice) {
  return {{kNoticePod, notice.pod_uid},
          {kNoticeState, name_of(notice.state)},
          {kNoticeCode, notice.reason_code},
          {kNoticeReason, notice.reason},
          {kNoticeTeam, notice.team},
          {kNoticePlace, notice.place_in_line ? std::to_string(*notice.place_in_line) : ""},
          {kNoticeStart, notice.starts_by ? format_timestamp(*notice.starts_by) : ""}};
}

std::optional<Notice> notice_in(const Labels& annotations) {
  for (int value = 0; value <= std::to_underlying(Phase::kDegraded); ++value) {
    const auto state = static_cast<Phase>(value);
    if (name_of(state) != annotations.get(kNoticeState)) continue;
    Notice notice{.pod_uid = std::string(annotations.get(kNoticePod)),
                  .state = state,
                  .reason_code = std::string(annotations.get(kNoticeCode)),
                  .reason = std::string(annotations.get(kNoticeReason)),
                  .team = std::string(annotations.get(kNoticeTeam)),
                  .starts_by = parse_timestamp(annotations.get(kNoticeStart))};
    const auto place = parse_integer(annotations.get(kNoticePlace));
    if (place && std::in_range<int>(*place)) notice.place_in_line = static_cast<int>(*place);
    return notice;
  }
  return std::nullopt;
}

bool is_waiter(Phase state) {
  return state != Phase::kReserved && state != Phase::kRunning && state != Phase::kDegraded;
}

}  // namespace slicepack
