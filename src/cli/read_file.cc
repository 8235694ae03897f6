#include "cli/read_file.h"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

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
  std::string bytes;
  std::array<char, 65536> buffer;
  while (std::feof(file.get()) == 0) {
    bytes.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file.get()));
    if (std::ferror(file.get()) != 0) return failure();
    if (bytes.size() > limit) {
      return std::unexpected(fmt::format("{}: the file is over {} bytes long", path,
                                         format_amount("memory", static_cast<int64_t>(limit))));
    }
  }
  return bytes;
}

}  // namespace slicepack
