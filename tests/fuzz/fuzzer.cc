#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "targets.h"

namespace {

const slicepack::fuzz::Target& chosen_target() {
  const char* name = std::getenv("FUZZ_TARGET");
  for (const auto& target : slicepack::fuzz::targets()) {
    if (name != nullptr && target.name == name) return target;
  }
  std::fputs("set FUZZ_TARGET to the name of a folder in tests/fuzz/corpus\n", stderr);
  std::_Exit(2);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto& target = chosen_target();
  target.run({reinterpret_cast<const char*>(data), size});
  return 0;
}
