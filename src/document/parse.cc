#include "document/parse.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "document/builder.h"
#include "document/readers.h"
#include "model/quantity.h"
#include "model/text.h"

namespace slicepack::document {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::string from_utf16(std::string_view bytes) {
  const size_t high = bytes.starts_with('\xFF') ? 1 : 0;
  std::u16string units(bytes.size() / 2, u'\0');
  for (size_t i = 0; i < units.size(); ++i) {
    const auto byte = [&](size_t at) { return static_cast<unsigned char>(bytes[(2 * i) + at]); };
    units[i] = static_cast<char16_t>((byte(high) << 8U) | byte(1 - high));
  }
  try {
    // The standard library's only converter that is not deprecated.
    const std::u8string text = std::filesystem::path(units).u8string();
    if (bytes.size() % 2 == 0) return {text.begin(), text.end()};
  } catch (const std::filesystem::filesystem_error&) {  // NOLINT(bugprone-empty-catch)
  }
  throw Error{.cause = "the text starts as UTF-16 but is damaged; save it as UTF-8"};
}

// UTF-8 in which every line ends in "\n" alone.
std::string normalize(std::string_view text) {
  std::string converted;
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    text = converted = from_utf16(text);
  }
  std::string result;
  result.reserve(text.size() + 8);
  for (int line = 1; !text.empty(); ++line) {
    // Files that were joined with `cat` have a mark at the start of each.
    while (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    const auto is_control = [](unsigned char c) { return c < 0x20 && c != '\t'; };
    const size_t length = std::ranges::find_if(text, is_control) - text.begin();
    result.append(text.substr(0, length)).push_back('\n');
    text.remove_prefix(length);
    if (text.empty()) break;
    if (text[0] != '\n' && text[0] != '\r') {
      throw Error{line, fmt::format("the control character {} is not text; save the file as UTF-8",
                                    quote(text.substr(0, 1)))};
    }
    text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  }
  return result;
}

std::vector<Value> read(std::string text, const Options& options) {
  Builder builder(options);
  // JSON is nearly YAML, but a JSON parser is far faster and knows surrogate pairs.
  const size_t done = read_json(text, builder);
  if (trim(std::string_view(text).substr(done)).empty()) return builder.finish();
  // The line breaks stay, so that line numbers stay right.
  text.replace(0, done, std::ranges::count(std::string_view(text).substr(0, done), '\n'), '\n');
  read_yaml(std::move(text), builder);
  return builder.finish();
}

}  // namespace

std::string Error::in(std::string_view source) const {
  return line > 0 ? fmt::format("{}:{}: {}", source, line, cause)
                  : fmt::format("{}: {}", source, cause);
}

std::expected<std::vector<Value>, Error> parse_all(std::string_view text, const Options& options) {
  if (text.size() > options.max_bytes) {
    const std::string limit = format_amount("memory", static_cast<int64_t>(options.max_bytes));
    return std::unexpected(Error{.cause = fmt::format("the text is over {} bytes long", limit)});
  }
  try {
    return read(normalize(text), options);
  } catch (Error& error) {
    return std::unexpected(std::move(error));
  }
}

std::expected<Value, Error> parse(std::string_view text, const Options& options) {
  auto documents = parse_all(text, options);
  if (!documents) return std::unexpected(std::move(documents.error()));
  if (documents->size() > 1) {
    return std::unexpected(Error{(*documents)[1].line,
                                 "a second document starts here, but only one is allowed; check "
                                 "the indentation, brackets and any '---'"});
  }
  return documents->empty() ? Value{} : std::move(documents->front());
}

}  // namespace slicepack::document
