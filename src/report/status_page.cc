#include "report/status_page.h"

#include "report/page/assets.h"

namespace slicepack {

constinit const std::string_view kStatusPagePolicy =
    "default-src 'none'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; "
    "script-src '" SLICEPACK_PAGE_SCRIPT_HASH "'; style-src '" SLICEPACK_PAGE_STYLE_HASH "'";

std::string_view status_page() { return kSlicepackPage; }

}  // namespace slicepack
