#pragma once

#include <fmt/format.h>

#include <string>

#include "support/builders.h"
#include "workload/classifier.h"

namespace slicepack::test {

inline Membership gang_of(const Pod& pod) {
  return Classifier().classify(pod).value().gang.value();
}

// "single", "mistake in KEY: FAULT", or the membership's main fields.
inline std::string outcome(const Pod& pod) {
  const auto intent = Classifier().classify(pod);
  if (!intent) {
    const Mistake& mistake = intent.error();
    return "mistake" + (mistake.annotation.empty() ? "" : " in " + mistake.annotation) + ": " +
           mistake.fault;
  }
  if (!intent->gang) return "single";
  const Membership& gang = *intent->gang;
  std::string text = fmt::format("{} size={}", gang.workload_id, gang.size);
  if (gang.part) text += fmt::format(" part={}", *gang.part);
  if (gang.rank) text += fmt::format(" rank={}", *gang.rank);
  if (gang.companion) text += " companion";
  if (gang.start == Start::kAsCreated) text += " as-created";
  if (gang.set) text += fmt::format(" set={}*{}", gang.set->key, gang.set->size);
  return text;
}

}  // namespace slicepack::test
