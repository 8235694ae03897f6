#pragma once

#include <expected>
#include <memory>

#include "model/pod.h"
#include "workload/intent.h"

namespace slicepack {

// Reads pods' intents. The result depends on the pod alone; the object only remembers a bounded
// number of parsed annotations, as thousands of pods can share one long text. Not thread-safe.
class Classifier {
 public:
  Classifier();
  ~Classifier();

  std::expected<Intent, Mistake> classify(const Pod& pod);

 private:
  struct Memo;
  std::unique_ptr<Memo> memo_;
};

}  // namespace slicepack
