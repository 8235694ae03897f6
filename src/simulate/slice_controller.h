#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "simulate/scenario.h"

namespace slicepack::simulate {

// Plays GKE: a Slice is ready at once, and gone at once.
class SliceController {
 public:
  explicit SliceController(Engine& engine) : engine_(engine) {}

  // Adds the Slice objects that the nodes' labels imply, if the input leaves them out.
  void load(Scenario& scenario, const Config& config);
  void create(DynamicSlice slice, Time now);
  void remove(const std::string& name);

  // A note for each slice that the simulation has formed.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  Engine& engine_;
  std::vector<Node> nodes_;  // The nodes that are sliced dynamically.
  std::map<std::string, DynamicSlice> formed_;
};

}  // namespace slicepack::simulate
