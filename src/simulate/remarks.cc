#include "simulate/remarks.h"
#include "model/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

namespace slicepack::simulate {

void Remarks::add(const std::string& text, const std::string& subject) {
  std::vector<std::string>& subjects = subjects_[text];
  if (subjects.empty() || subjects.back() != subject) subjects.push_back(subject);
}

std::vector<std::string> Remarks::notes() const {
  std::vector<std::string> notes;
  notes.reserve(subjects_.size());
  for (const auto& [text, subjects] : subjects_) {
    notes.push_back(fmt::format("{}: {}", text, some_of(subjects)));
  }
  return notes;
}

}  // namespace slicepack::simulate
