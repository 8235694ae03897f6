#include "document/parse.h"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <memory>

#include "document/builder.h"
#include "document/readers.h"
#include "model/quantity.h"
#include "model/text.h"

namespace slicepack::document {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// The byte order mark tells iconv which kind of UTF-16 this is.
std::string from_utf16(std::string_view bytes) {
  const std::unique_ptr<void, decltype(&iconv_close)> converter(iconv_open("UTF-8", "UTF-16"),
                                                                iconv_close);
  std::string text(bytes.size() / 2 * 3, '\0');
  char* in = const_cast<char*>(bytes.data());  // Only read.
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  if (iconv(converter.get(), &in, &in_left, &out, &out_left) != 0)
    throw Error{.cause = "the text starts as UTF-16 but is damaged; save it as UTF-8"};
  text.resize(text.size() - out_left);
  return text;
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
    // Files that were joined with `cat` have a byte order mark at the start of each.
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
