#include "report/terminal.h"

#include <fmt/format.h>

#include <algorithm>

namespace slicepack {

std::string printable(std::string_view text) {
  const std::string escaped = fmt::format("{:?}", text);
  // Messages have quotes and escapes of their own, which are harmless as they are.
  std::string result;
  for (size_t i = 1; i + 1 < escaped.size(); ++i) {
    if (escaped[i] == '\\' && (escaped[i + 1] == '"' || escaped[i + 1] == '\\')) ++i;
    result += escaped[i];
  }
  return result;
}

std::string format_table(std::vector<Row> rows, std::string_view indent) {
  // One absurd name must not push every row's other columns off the screen.
  constexpr size_t kWidestColumn = 80;
  std::vector<size_t> widths;
  for (Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = row[i].empty() ? "-" : printable(row[i]);
      if (row[i].size() <= kWidestColumn) widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string text;
  for (const Row& row : rows) {
    text += indent;
    for (size_t i = 0; i < row.size(); ++i) {
      text += i + 1 < row.size() ? fmt::format("{:{}}   ", row[i], widths[i]) : row[i];
    }
    text += '\n';
  }
  return text;
}

}  // namespace slicepack
