#pragma once

#include <expected>
#include <memory>
#include <vector>

#include "model/pod.h"
#include "workload/intent.h"

namespace slicepack {

namespace workload {
class Layout;
}

// Reads pods' intents. The result depends on the arguments alone; the object only remembers a
// limited number of parsed annotations, as thousands of pods can share one long text. Thread-safe.
class Classifier {
 public:
  Classifier();
  ~Classifier();

  // `layout` is that of the pod's owner, or null if the owner is unknown.
  std::expected<Intent, Mistake> classify(const Pod& pod, const workload::Layout* layout = nullptr);
  // Parses the annotations that can be long. While the result is held, `classify` parses none.
  [[nodiscard]] std::vector<std::shared_ptr<const void>> read_ahead(const Pod& pod);

 private:
  struct Memo;
  std::unique_ptr<Memo> memo_;
};

}  // namespace slicepack
