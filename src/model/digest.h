#pragma once

#include <cstdint>
#include <string_view>

namespace slicepack {

// FNV-1a. Unlike std::hash it is the same in every build, so it may be stored. Not cryptographic.
class Digest {
 public:
  Digest& add(uint64_t number) {
    bits_ = (bits_ ^ number) * 0x100000001b3U;
    return *this;
  }
  Digest& add(std::string_view text) {
    for (const char letter : text) add(uint64_t{static_cast<unsigned char>(letter)});
    return *this;
  }
  [[nodiscard]] uint64_t value() const { return bits_; }

 private:
  uint64_t bits_ = 0xcbf29ce484222325U;
};

}  // namespace slicepack
