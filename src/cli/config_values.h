#pragma once

#include <optional>
#include <string_view>

#include "document/field.h"
#include "model/time.h"

namespace slicepack {

inline constexpr Duration kYear = std::chrono::days(365);

// Nothing if the field is absent. `range` puts the limits in words. Throws document::Error.
std::optional<Duration> read_duration(const document::Field& field, Duration least, Duration most,
                                      std::string_view range);

}  // namespace slicepack
