#include "cli/read_file.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>
#include <vector>

#include "model/quantity.h"

namespace slicepack {

std::expected<std::string, std::string> read_bounded_file(const std::string& path, size_t limit) {
  const auto failure = [&path] {
    return std::unexpected(fmt::format("{}: {}", path, std::generic_category().message(errno)));
  };
  const auto close = [](std::FILE* file) { return file == stdin ? 0 : std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(
      path == "-" ? stdin : std::fopen(path.c_str(), "rb"));
  if (!file) return failure();
  const auto too_long = [&] {
    return std::unexpected(fmt::format("{}: the file is over {} bytes long", path,
                                       format_amount("memory", static_cast<int64_t>(limit))));
  };
  // A pipe has no size, and a file may grow. Reading in pieces avoids a buffer that doubles as it
  // fills.
  size_t piece_size = size_t{1} << 20;
  struct stat facts{};
  if (fstat(fileno(file.get()), &facts) == 0 && S_ISREG(facts.st_mode)) {
    const auto left = static_cast<size_t>(std::max<off_t>(facts.st_size - ftello(file.get()), 0));
    if (left > limit) return too_long();
    piece_size = left + 1;
  }
  std::vector<std::string> pieces;
  size_t total = 0;
  while (std::feof(file.get()) == 0) {
    std::string& piece = pieces.emplace_back(std::min(piece_size, limit - total + 1), '\0');
    piece.resize(std::fread(piece.data(), 1, piece.size(), file.get()));
    if (std::ferror(file.get()) != 0) return failure();
    total += piece.size();
    if (total > limit) return too_long();
    piece_size = size_t{1} << 20;
  }
  if (pieces.size() == 1) return std::move(pieces[0]);
  std::string bytes;
  bytes.reserve(total);
  for (std::string& piece : pieces) bytes += std::exchange(piece, {});
  return bytes;
}

}  // namespace slicepack
