#pragma once

#include <string_view>

namespace slicepack {

// The status page: one HTML document, with no outside assets, that polls api/v1/slices and
// api/v1/gangs beside it. Its sources are in report/page.
std::string_view status_page();

// The Content-Security-Policy to serve it with: only its own script and style may run.
extern const std::string_view kStatusPagePolicy;

}  // namespace slicepack
