#pragma once

#include <string>

#include "model/time.h"

namespace slicepack {

// RFC 3339 in UTC and whole seconds, as Kubernetes writes it.
std::string format_timestamp(Time time);

}  // namespace slicepack
