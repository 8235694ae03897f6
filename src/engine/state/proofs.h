#pragma once

#include <vector>

#include "engine/cache/cache.h"
#include "engine/gangs/gangs.h"
#include "engine/state.h"

// Carries Vetting::proven_hosts to the next process. kube-scheduler repeats itself only when it
// tries the pod again, which can take minutes, and a lower waiter could evict first meanwhile.
namespace slicepack::engine {

// Members that no rule can tell apart share their proofs, so each proof is stored for one of them.
std::vector<state::Proofs> stored_proofs(const Cache& cache, const Gangs& gangs);

void restore_proofs(Cache& cache, const std::vector<state::Proofs>& stored);

}  // namespace slicepack::engine
