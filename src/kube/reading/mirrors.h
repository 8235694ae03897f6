#pragma once

#include <memory>

#include "kube/inbox.h"
#include "kube/reading/reflector.h"

// Mirrors that decode objects and post them to the engine. The inbox must outlive them.
namespace slicepack {

std::unique_ptr<Mirror> mirror_nodes(Inbox& inbox);
std::unique_ptr<Mirror> mirror_pods(Inbox& inbox);
std::unique_ptr<Mirror> mirror_budgets(Inbox& inbox);

}  // namespace slicepack
