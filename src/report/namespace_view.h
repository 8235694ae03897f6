#pragma once

#include <vector>

#include "model/catalog_objects.h"
#include "model/config.h"
#include "model/pod.h"
#include "report/snapshot.h"

namespace slicepack {

// The view for a user who may read one namespace and no node. The pods show the gangs, and the
// scheduler's `events`, oldest first, say why the gangs wait. The usage, the teams and the shapes
// come from the scheduler's TenantReport. If no event carries a report, the usage is absent.
Snapshot view_of_namespace(Config config, const std::vector<Pod>& pods, std::vector<Remark> events,
                           Time now, CatalogSnapshot claims = {});

}  // namespace slicepack
