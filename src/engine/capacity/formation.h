#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "engine/capacity/modules.h"

namespace slicepack::engine {

// Creates a Slice for each reservation that needs one, and deletes our Slices that nobody needs. It
// never deletes a Slice that a pod runs on, or that slicepack did not create.
class Formation {
 public:
  explicit Formation(const CapacityModules& modules) : modules_(modules) {}

  // `groups` are the groups that have reservations.
  void review(std::span<const GangGroup* const> groups);
  void write_done(const std::string& name, WriteResult result, const std::string& error);
  // The next leader may find a use for a Slice that we had meant to delete.
  void hand_over();
  // Call after the cache has restored the partitions' failures.
  void resume_rests();

 private:
  // What reservations and holds need.
  struct Needs {
    std::map<std::string, const DynamicSlice*> to_form;
    std::set<std::string> to_keep;
    std::set<std::string> in_the_way;  // Slices that overlap one in `to_form`.
  };
  // Our requests for a Slice that no pod has used yet.
  struct Creation {
    DynamicSlice slice;
    int count = 0;
    Time sent;
    bool writing = false;
    bool unseen = false;  // The Slice may exist, though the watch has not shown it.
  };
  struct Deletion {
    int count = 0;
    Time next;
  };

  [[nodiscard]] const Partitions& partitions() const { return modules_.fleet().partitions(); }
  [[nodiscard]] Needs find_needs(std::span<const GangGroup* const> groups) const;
  [[nodiscard]] std::set<std::string> slices_over(const DynamicSlice& slice) const;
  [[nodiscard]] bool is_in_use(const DynamicSlice& slice) const;
  [[nodiscard]] bool has_pods_on_lost_hosts(const DynamicSlice& slice) const;
  [[nodiscard]] bool is_held(const DynamicSlice& slice) const;
  [[nodiscard]] bool is_vacated(const DynamicSlice& slice) const;
  [[nodiscard]] bool may_collide(const DynamicSlice& wanted) const;
  [[nodiscard]] int failures_of(const DynamicSlice& slice) const;
  void review_existing(const DynamicSlice& slice, const Needs& needs);
  void review_wanted(const DynamicSlice& wanted);
  void remove(const DynamicSlice& slice);
  void fail(const DynamicSlice& slice, const FormingFailure& failure);

  const CapacityModules& modules_;
  std::map<std::string, Time> awaited_since_;
  std::map<std::string, Creation> creations_;
  std::map<std::string, Deletion> deletions_;  // By UID.
  std::set<Time> rests_;                       // When the rests of failed partitions end.
};

}  // namespace slicepack::engine
