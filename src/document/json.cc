#include <algorithm>
#include <istream>
#include <nlohmann/json.hpp>

#include "document/readers.h"
#include "model/text.h"

namespace slicepack::document {
namespace {

using Json = nlohmann::json;

// The text as a stream that knows which line its reader has reached.
class LineBuffer : public std::streambuf {
 public:
  explicit LineBuffer(std::string_view text) : counted_(text.data()) {
    char* first = const_cast<char*>(text.data());  // Only ever read.
    setg(first, first, first + text.size());
  }

  int line() {
    // The parser has read one character past a number, and it may be the line's end.
    const char* reached = std::max<const char*>(counted_, gptr() - 1);
    line_ += static_cast<int>(std::count(counted_, reached, '\n'));
    counted_ = reached;
    return line_;
  }
  [[nodiscard]] std::string_view rest() const { return {gptr(), egptr()}; }

 private:
  const char* counted_;
  int line_ = 1;
};

// nlohmann's SAX interface.
struct JsonEvents {
  LineBuffer& input;
  Builder& builder;
  Error error;

  bool scalar(std::string text, bool quoted = false) {
    builder.add({Value::Kind::kScalar, quoted, input.line(), std::move(text)});
    return true;
  }
  bool open(Value::Kind kind) {
    builder.open(kind, input.line());
    return true;
  }
  bool close() {
    builder.close();
    return true;
  }

  bool null() {
    builder.add({.line = input.line()});
    return true;
  }
  bool boolean(bool value) { return scalar(value ? "true" : "false"); }
  bool number_integer(int64_t value) { return scalar(std::to_string(value)); }
  bool number_unsigned(uint64_t value) { return scalar(std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) { return scalar(text); }
  bool string(const std::string& text) { return scalar(text, true); }
  bool key(const std::string& text) { return scalar(text, true); }
  bool binary(Json::binary_t& /*value*/) { return false; }
  bool start_object(size_t /*size*/) { return open(Value::Kind::kMap); }
  bool start_array(size_t /*size*/) { return open(Value::Kind::kList); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& cause) {
    const std::string_view what = cause.what();
    const size_t dash = what.find(" - ");
    error = {input.line(),
             "not valid JSON: " + quote(what.substr(dash == std::string::npos ? 0 : dash + 3))};
    return false;
  }
};

void write_string(const std::string& text, std::string& out) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) {
    out.append(1, '"').append(text).push_back('"');
  } else {
    out += escape_controls_in_json(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
  }
}

bool is_json_literal(const std::string& text) {
  if (text == "true" || text == "false") return true;
  // Readers refuse integers beyond 64 bits.
  if (text.size() > 18 || text.find_first_not_of("0123456789+-.eE") != std::string::npos) {
    return false;
  }
  return Json::accept(text);
}

void write(const Value& value, std::string& out) {
  const auto finish = [&out](char bracket) {
    if (out.back() == ',') out.pop_back();
    out += bracket;
  };
  if (value.is_map()) {
    out += '{';
    for (const Value::Entry& entry : value.entries) {
      write_string(entry.key, out);
      out += ':';
      write(entry.value, out);
      out += ',';
    }
    finish('}');
  } else if (value.is_list()) {
    out += '[';
    for (const Value& item : value.items) {
      write(item, out);
      out += ',';
    }
    finish(']');
  } else if (value.is_null()) {
    out += "null";
  } else if (!value.quoted && is_json_literal(value.text)) {
    out += value.text;
  } else {
    write_string(value.text, out);
  }
}

}  // namespace

size_t read_json(std::string_view text, Builder& builder) {
  LineBuffer buffer(text);
  std::istream stream(&buffer);
  JsonEvents events{buffer, builder};
  while (true) {
    const size_t done = text.size() - buffer.rest().size();
    const std::string_view rest = trim(buffer.rest());
    if (!rest.starts_with('{') && !rest.starts_with('[')) return done;
    if (Json::sax_parse(stream, &events, Json::input_format_t::json, /*strict=*/false)) continue;
    if (!builder.rewind()) throw Error(events.error);
    return done;
  }
}

std::string to_json(const Value& value) {
  std::string out;
  write(value, out);
  return out;
}

}  // namespace slicepack::document
