#pragma once

#include <map>
#include <string>
#include <vector>

namespace slicepack::simulate {

// Gathers the subjects of each remark, so that a large snapshot gives few notes.
class Remarks {
 public:
  void add(const std::string& text, const std::string& subject);
  // "TEXT: SUBJECTS" for each.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  std::map<std::string, std::vector<std::string>> subjects_;
};

}  // namespace slicepack::simulate
