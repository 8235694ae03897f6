#include "document/spelling.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

namespace slicepack::document {
namespace {

std::string fold(std::string_view word) {
  std::string folded;
  for (const char c : word.substr(0, 128)) {
    if (c != '-' && c != '_') folded += c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
  }
  return folded;
}

size_t edit_distance(const std::string& a, const std::string& b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t best = std::min({diagonal + (c == b[j] ? 0 : 1), row[j] + 1, row[j + 1] + 1});
      diagonal = row[j + 1];
      row[j + 1] = best;
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string_view> nearest_word(std::string_view typed,
                                             std::span<const std::string_view> known,
                                             size_t most_edits) {
  const std::string folded = fold(typed);
  std::optional<std::string_view> nearest;
  size_t least = std::clamp<size_t>(folded.size() / 3, 1, most_edits) + 1;
  for (const std::string_view word : known) {
    const std::string other = fold(word);
    if (other.size() >= folded.size() + least || folded.size() >= other.size() + least) continue;
    if (const size_t distance = edit_distance(folded, other); distance < least) {
      least = distance;
      nearest = word;
    }
  }
  return nearest;
}

}  // namespace slicepack::document
