#include "cli/config_values.h"

#include <fmt/format.h>

#include "model/duration.h"
#include "model/text.h"

namespace slicepack {

std::optional<Duration> read_duration(const document::Field& field, Duration least, Duration most,
                                      std::string_view range) {
  if (!field) return std::nullopt;
  const auto value = parse_duration(trim(field.value().text));
  if (!value || *value < least || *value > most) {
    field.expected(fmt::format("{}, with its unit (such as 90s, 5m or 1h30m)", range));
  }
  return value;
}

}  // namespace slicepack
