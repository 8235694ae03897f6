#include "kube/state/packing.h"

#include <fmt/format.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <new>
#include <optional>

#include "kube/state/format.h"
#include "kube/state/shedding.h"

namespace slicepack::state {
namespace {

// Parts compress unequally. Aiming a little below the limit saves further rounds.
constexpr double kAim = 0.97;

std::string compress(std::string_view text) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string bytes(ZSTD_compressBound(text.size()), '\0');
  const size_t size =
      ZSTD_compress2(context.get(), bytes.data(), bytes.size(), text.data(), text.size());
  // The buffer is large enough for any input, so only memory can be lacking.
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  bytes.resize(size);
  bytes.shrink_to_fit();
  return bytes;
}

std::expected<std::string, std::string> decompress(std::string_view bytes) {
  const auto stated = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
  if (stated == ZSTD_CONTENTSIZE_ERROR) return std::unexpected("it is not Zstandard data");
  std::string text(std::min<uint64_t>(stated, kMaxJsonBytes), '\0');
  const size_t size = ZSTD_decompress(text.data(), text.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) {
    return std::unexpected(fmt::format("it does not decompress to {} bytes or fewer: {}",
                                       text.size(), ZSTD_getErrorName(size)));
  }
  text.resize(size);
  return text;
}

double share(size_t part, size_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

Packed pack(const State& state, size_t limit) {
  Packed packed;
  std::optional<State> reduced;
  while (true) {
    const auto [json, memory] = encode(reduced ? *reduced : state);
    packed.bytes = compress(json);
    const double fill =
        std::max({share(packed.bytes.size(), limit), share(json.size(), kMaxJsonBytes),
                  share(memory, kMaxMemoryBytes)});
    if (fill <= 1) return packed;
    if (!reduced) reduced = state;
    const double excess = static_cast<double>(json.size()) * (1 - (kAim / fill));
    const size_t dropped = shed(*reduced, static_cast<size_t>(excess) + 1);
    if (dropped == 0) return packed;
    packed.dropped += dropped;
  }
}

std::expected<State, std::string> unpack(std::string_view bytes) {
  return decompress(bytes).and_then(decode);
}

}  // namespace slicepack::state
