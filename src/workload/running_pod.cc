#include "workload/running_pod.h"

#include <utility>

namespace slicepack {
namespace {

// Each try reads the whole pod, and a pod can have thousands of bad annotations.
constexpr int kFaultsTakenSingly = 3;

Labels without_our_keys(const Labels& labels) {
  Labels kept;
  for (const auto [key, value] : labels) {
    if (!key.starts_with("slicepack.io/")) kept.set(key, value);
  }
  return kept;
}

}  // namespace

std::expected<Intent, Mistake> classify_as_placed(Classifier& classifier, Pod pod,
                                                  Mistake mistake) {
  for (int i = 0; i < kFaultsTakenSingly && !mistake.annotation.empty(); ++i) {
    (pod.annotations.contains(mistake.annotation) ? pod.annotations : pod.labels)
        .erase(mistake.annotation);
    auto intent = classifier.classify(pod);
    if (intent) return intent;
    mistake = std::move(intent.error());
  }
  pod.annotations = without_our_keys(pod.annotations);
  pod.labels = without_our_keys(pod.labels);
  return classifier.classify(pod);
}

}  // namespace slicepack
