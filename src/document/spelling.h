#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace slicepack::document {

// The known word that `typed` is most likely a typo for; nothing if no word is near. Letter case,
// '-' and '_' do not count as differences.
std::optional<std::string_view> nearest_word(std::string_view typed,
                                             std::span<const std::string_view> known,
                                             size_t most_edits = 3);

}  // namespace slicepack::document
