#include "placement/rules/attach_limits.h"

#include <algorithm>
#include <set>
#include <utility>

#include "placement/rules/residents.h"

namespace slicepack::rules {
namespace {

// A driver and a handle. An unbound claim's key stands for the handle that it will get.
using VolumeId = std::pair<std::string_view, std::string_view>;
using VolumeIds = std::set<VolumeId>;

void add_volumes(const Catalog& catalog, const Footprint& pod, VolumeIds& ids) {
  const auto add = [&](const CsiVolume& volume, std::string_view handle) {
    ids.emplace(volume.driver, handle);
  };
  for (const CsiVolume& disk : pod.rules().inline_disks) add(disk, disk.handle);
  for (const ClaimUse& use : pod.rules().claims) {
    const PersistentVolumeClaim* claim = catalog.find_claim(pod.ns(), use.name);
    if (claim == nullptr) continue;
    if (const Catalog::Volume* volume = catalog.find_volume(claim->volume)) {
      if (volume->csi) add(*volume->csi, volume->csi->handle);
    } else if (const StorageClass* known = catalog.find_storage_class(claim->storage_class)) {
      add(known->provisioner, claim->key);
    }
  }
}

// The volumes that VolumeAttachments show on the node. An attachment outlasts its pod for a while,
// so it counts now, but not once the node has drained.
VolumeIds attachments_on(const View& view, const Host& host) {
  const Catalog& catalog = view.fleet().catalog();
  VolumeIds ids;
  if (view.horizon() == Horizon::kEmpty) return ids;
  const bool drained = view.horizon() == Horizon::kDrained;
  VolumeIds going;
  for (const Load& load : host.loads) {
    if (drained && load.occupant.footprint && load.kind != LoadKind::kReserved &&
        !view.counts(load)) {
      add_volumes(catalog, *load.occupant.footprint, going);
    }
  }
  for (const Catalog::Attachment* attachment : catalog.attachments_on(host.name())) {
    const Catalog::Volume* volume = catalog.find_volume(attachment->volume);
    if (volume == nullptr || !volume->csi || volume->csi->is_in_tree) continue;
    const VolumeId id(attachment->attacher, volume->csi->handle);
    if (!drained || !(attachment->terminating || attachment->abandoned || going.contains(id))) {
      ids.insert(id);
    }
  }
  return ids;
}

// As in kube-scheduler, a new volume that is attached but not mounted counts twice.
std::optional<Objection> find_excess(const CsiNode& node, const VolumeIds& wanted,
                                     const VolumeIds& mounted, const VolumeIds& attached) {
  for (const auto& [driver, limit] : node.attach_limits) {
    const auto of_driver = [&](const VolumeId& id) { return id.first == driver; };
    const auto unmounted = [&](const VolumeId& id) {
      return of_driver(id) && !mounted.contains(id);
    };
    const auto added = std::ranges::count_if(wanted, unmounted);
    const auto used =
        std::ranges::count_if(mounted, of_driver) + std::ranges::count_if(attached, unmounted);
    if (added > 0 && used + added > limit) return Objection{Objection::Rule::kAttachLimit, driver};
  }
  return std::nullopt;
}

}  // namespace

bool is_near_attach_limit(const View& view, const Host& host, size_t more) {
  const Catalog& catalog = view.fleet().catalog();
  const CsiNode* node = more > 0 ? catalog.find_csi_node(host.name()) : nullptr;
  if (node == nullptr) return false;
  size_t most = more + catalog.attachments_on(host.name()).size();
  for_each_on(view, host, [&](const Resident& resident) { most += volume_count(*resident.pod); });
  return std::ranges::any_of(
      node->attach_limits, [&](const auto& limit) { return std::cmp_greater(most, limit.second); });
}

std::optional<Objection> check_attach_limits(const View& view, const Footprint& pod,
                                             const Host& host,
                                             std::span<const Footprint* const> beside) {
  size_t more = volume_count(pod);
  if (more == 0) return std::nullopt;
  for (const Footprint* other : beside) more += volume_count(*other);
  if (!is_near_attach_limit(view, host, more)) return std::nullopt;

  const Catalog& catalog = view.fleet().catalog();
  const CsiNode& node = *catalog.find_csi_node(host.name());
  VolumeIds wanted;
  add_volumes(catalog, pod, wanted);
  const VolumeIds attached = attachments_on(view, host);
  VolumeIds mounted;
  for (const Footprint* other : beside) add_volumes(catalog, *other, mounted);
  // First without the pods that may not come, whose volumes this pod could seem to share.
  for (const bool placed : {true, false}) {
    for_each_on(view, host, [&](const Resident& resident) {
      if ((resident.presence == Presence::kPlaced) == placed)
        add_volumes(catalog, *resident.pod, mounted);
    });
    if (auto objection = find_excess(node, wanted, mounted, attached)) return objection;
  }
  return std::nullopt;
}

}  // namespace slicepack::rules
