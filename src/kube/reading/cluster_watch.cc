#include "kube/reading/cluster_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "kube/decoding/decode_catalog.h"
#include "kube/reading/mirrors.h"
#include "model/keys.h"

namespace slicepack {
namespace {

// A leader that gives the Lease up may have writes in flight. They get this long to land.
constexpr auto kHandOver = std::chrono::seconds(1);

Reflector::Options options_for(const CatalogResource& resource,
                               const ClusterWatch::Options& options) {
  const bool is_slice = resource.id == CatalogKind::kSlice;
  const std::vector<std::string> paths = paths_of(resource);
  return {.name = std::string(resource.plural),
          .path = paths.front(),
          .other_paths = {paths.begin() + 1, paths.end()},
          .stale_after = options.stale_after,
          .optional = true,
          .without = is_slice
                         ? "no slice is formed, and those that exist are known only by their nodes"
                         : "pods that depend on them are left to kube-scheduler's judgement",
          .often_absent = resource.is_for_devices() || (is_slice && !options.forms_slices),
          .small = true};
}

}  // namespace

ClusterWatch::Feed::Feed(Client& client, Inbox& inbox, Reflector::Options options,
                         std::unique_ptr<Mirror> target)
    : mirror(std::move(target)),
      reflector(client, std::move(options), *mirror, [&inbox] { inbox.poke(); }) {}

ClusterWatch::CatalogFeed::CatalogFeed(Client& client, Inbox& inbox,
                                       const CatalogResource& resource, const Options& options)
    : kind(resource.id),
      feed(client, inbox, options_for(resource, options), mirror_catalog(inbox, resource)) {}

ClusterWatch::ClusterWatch(Client& client, Inbox& inbox, const Options& options)
    : inbox_(inbox),
      stale_after_(options.stale_after),
      workloads_(client, inbox, stale_after_),
      nodes_(client, inbox,
             {.name = "nodes",
              .path = "/api/v1/nodes",
              .accept = kAcceptProtobuf,
              .stale_after = stale_after_},
             mirror_nodes(inbox, [this](const Node& node) { note_node(node); })),
      pods_(client, inbox,
            {.name = "pods",
             .path = "/api/v1/pods",
             .accept = kAcceptProtobuf,
             .stale_after = stale_after_},
            mirror_pods(inbox, [this](const Pod& pod) { workloads_.note_pod(pod); })),
      budgets_(client, inbox,
               {.name = "poddisruptionbudgets",
                .path = "/apis/policy/v1/poddisruptionbudgets",
                .stale_after = stale_after_,
                .optional = true,
                .without = "victims are chosen without regard to them",
                .small = true},
               mirror_budgets(inbox)) {
  for (const CatalogResource& resource : kCatalogResources) {
    // A pod names the claim that was made from its template.
    if (resource.id == CatalogKind::kClaimTemplate) continue;
    const std::lock_guard lock(catalog_mutex_);
    catalog_.emplace_back(client, inbox, resource, options);
  }
  if (!options.lease) return;
  auto mirror = std::make_unique<LeaseMirror>(options.lease->identity, [&inbox] { inbox.poke(); });
  lease_ = mirror.get();
  const std::string path =
      with_query(fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases",
                             url_escape(options.lease->ns)),
                 "fieldSelector", "metadata.name=" + options.lease->name);
  lease_feed_.emplace(
      client, inbox,
      Reflector::Options{.name = "lease", .path = path, .stale_after = stale_after_, .small = true},
      std::move(mirror));
}

// GKE may have defined the Slice kind since we last tried to list it.
void ClusterWatch::note_node(const Node& node) {
  if (!node.labels.contains(keys::kDynamicSlice)) return;
  const std::lock_guard lock(catalog_mutex_);
  const auto slices = std::ranges::find(catalog_, CatalogKind::kSlice, &CatalogFeed::kind);
  if (slices != catalog_.end()) slices->feed.reflector.try_again_if_not_served();
}

bool ClusterWatch::report_catalog() {
  const std::lock_guard lock(catalog_mutex_);
  bool all_tried = true;
  for (CatalogFeed& each : catalog_) {
    const Reflector::State state = each.feed.reflector.state();
    all_tried &= state.tried;
    const bool watched = state.listed && !state.unavailable && !state.relisting &&
                         Clock::now() - state.heard <= stale_after_;
    if (std::exchange(each.watched, watched) == watched) continue;
    inbox_.post([kind = each.kind, watched](Engine& engine, Time /*now*/) {
      engine.set_watched(kind, watched);
    });
  }
  return all_tried;
}

// No gang may be given a Slice that an earlier leader has deleted.
bool ClusterWatch::catch_up_slices(Clock::time_point moment) {
  const std::lock_guard lock(catalog_mutex_);
  const auto slices = std::ranges::find(catalog_, CatalogKind::kSlice, &CatalogFeed::kind);
  if (slices == catalog_.end() || !slices->watched) return true;
  slices->feed.reflector.catch_up(moment);
  return slices->feed.reflector.state().complete_until >= moment;
}

Standing ClusterWatch::standing() {
  const TermPtr term = lease_ != nullptr ? lease_->term() : endless_;
  const Reflector::State pods = pods_.reflector.state();
  const Reflector::State nodes = nodes_.reflector.state();
  std::vector needed{nodes, pods};
  if (lease_feed_) needed.push_back(lease_feed_->reflector.state());

  // The other kinds are optional, but the first eviction should not miss them by a moment.
  const bool has_tried_workloads = workloads_.report();
  if (!report_catalog() || !has_tried_workloads ||
      !std::ranges::all_of(needed, &Reflector::State::listed) ||
      !budgets_.reflector.state().tried) {
    return {.mode = Mode::kSyncing, .term = term};
  }
  const bool fresh = std::ranges::all_of(needed, [this](const Reflector::State& state) {
    return Clock::now() - state.heard <= stale_after_;
  });
  if (!term) return {.mode = Mode::kStandby, .ready = fresh};

  // The pods must show every binding that an earlier leader made.
  const auto handed_over = lease_ != nullptr ? term->began() + kHandOver : Clock::time_point();
  pods_.reflector.catch_up(handed_over);
  if (!fresh) return {.mode = Mode::kStale, .term = term};
  const bool behind = nodes.relisting || pods.relisting || pods.complete_until < handed_over ||
                      !catch_up_slices(handed_over);
  return {.mode = behind ? Mode::kSyncing : Mode::kActive, .ready = true, .term = term};
}

}  // namespace slicepack
