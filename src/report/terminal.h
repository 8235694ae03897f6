#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace slicepack {

// `text`, with everything that a terminal would act on spelled as an escape: control characters,
// line breaks, changes of direction, and bytes that are not UTF-8. A word that is longer than
// any name or path should be loses its middle, and so does a text of many screens.
std::string printable(std::string_view text);

using Row = std::vector<std::string>;

// Aligned columns, as kubectl prints them. Cells are made printable, and an empty cell is "-".
// Cells before the last column are cut at the length of the longest valid name.
std::string format_table(std::vector<Row> rows, std::string_view indent = "");

}  // namespace slicepack
