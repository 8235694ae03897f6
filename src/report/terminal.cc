#include "report/terminal.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "model/text.h"

namespace slicepack {
namespace {

// A namespace, a name of 253 characters, and punctuation.
constexpr size_t kLongestWord = 330;
constexpr size_t kLongestPrinted = 4000;

// Keeps the end, where a message has its advice and a path has its file name.
std::string without_middle(std::string_view text, size_t limit) {
  if (text.size() <= limit) return std::string(text);
  std::string_view end = text.substr(text.size() - (limit / 4));
  while (!end.empty() && (static_cast<unsigned char>(end[0]) & 0xC0U) == 0x80U)
    end.remove_prefix(1);
  return shorten(text, limit / 2).append(end);
}

std::string without_long_words(std::string_view text) {
  std::string kept;
  for (const auto word : text | std::views::split(' ')) {
    kept += without_middle(std::string_view(word), kLongestWord) + ' ';
  }
  kept.pop_back();
  return kept;
}

}  // namespace

std::string printable(std::string_view text) {
  const std::string escaped = fmt::format("{:?}", text);
  // Messages have quotes and escapes of their own, which are harmless as they are.
  std::string result;
  for (size_t i = 1; i + 1 < escaped.size(); ++i) {
    if (escaped[i] == '\\' && (escaped[i + 1] == '"' || escaped[i + 1] == '\\')) ++i;
    result += escaped[i];
  }
  if (result.size() <= kLongestWord) return result;
  return without_middle(without_long_words(result), kLongestPrinted);
}

std::string format_table(std::vector<Row> rows, std::string_view indent) {
  // One absurd name must not push every row's other columns off the screen.
  constexpr size_t kWidestColumn = 80;
  std::vector<size_t> widths;
  for (Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = row[i].empty() ? "-" : printable(row[i]);
      if (i + 1 < row.size()) row[i] = shorten(row[i], kLongestWord);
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
