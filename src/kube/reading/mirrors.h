#pragma once

#include <functional>
#include <memory>

#include "kube/inbox.h"
#include "kube/reading/reflector.h"
#include "model/catalog_objects.h"

// Mirrors that decode objects and post them to the engine. The inbox must outlive them.
namespace slicepack {

// `note` is called with each node or pod before it is posted.
std::unique_ptr<Mirror> mirror_nodes(Inbox& inbox, std::function<void(const Node&)> note);
std::unique_ptr<Mirror> mirror_pods(Inbox& inbox, std::function<void(const Pod&)> note);
std::unique_ptr<Mirror> mirror_budgets(Inbox& inbox);
std::unique_ptr<Mirror> mirror_workloads(Inbox& inbox, WorkloadKind kind);
std::unique_ptr<Mirror> mirror_catalog(Inbox& inbox, const CatalogResource& resource);

}  // namespace slicepack
