#include "kube/decoding/protobuf.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "kube/decoding/json.h"
#include "kube/decoding/protobuf_schema.h"
#include "model/time_text.h"

namespace slicepack::protobuf {
namespace {

constexpr std::string_view kMagic{"k8s\0", 4};
// The end of the year 9999, which is all that RFC 3339 can spell.
constexpr uint64_t kLastSecond = 253'402'300'799;

// One field as it is on the wire: a number, or bytes.
struct Value {
  uint64_t number = 0;
  uint64_t integer = 0;
  std::string_view bytes;
};

class Reader {
 public:
  explicit Reader(std::string_view message) : rest_(message) {}

  // Nothing at the end of the message, or at a fault.
  std::optional<Value> next() {
    if (rest_.empty()) return std::nullopt;
    const uint64_t tag = varint();
    Value value{.number = tag >> 3U};
    switch (tag & 7U) {
      case 0:
        value.integer = varint();
        break;
      case 1:
        take(8);
        break;
      case 2:
        value.bytes = take(varint());
        break;
      case 5:
        take(4);
        break;
      default:
        fail();
    }
    return whole_ ? std::optional(value) : std::nullopt;
  }

  [[nodiscard]] bool whole() const { return whole_; }

 private:
  void fail() {
    whole_ = false;
    rest_ = {};
  }

  uint64_t varint() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    fail();
    return 0;
  }

  std::string_view take(uint64_t size) {
    if (size > rest_.size()) fail();
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  std::string_view rest_;
  bool whole_ = true;
};

// Fields 1 and 2, which are all that we read of a map's entry, a quantity, a time or an envelope.
struct Pair {
  Value first;
  Value second;
};

std::optional<Pair> read_pair(std::string_view message) {
  Reader reader(message);
  Pair pair;
  while (const auto value = reader.next()) {
    if (value->number == 1) pair.first = *value;
    if (value->number == 2) pair.second = *value;
  }
  return reader.whole() ? std::optional(pair) : std::nullopt;
}

// Each method returns whether its input was well formed. The schemas limit the recursion.
class Writer {
 public:
  bool object(std::string_view bytes) {
    if (!bytes.starts_with(kMagic)) return false;
    const auto envelope = read_pair(bytes.substr(kMagic.size()));
    const auto type = envelope ? read_pair(envelope->first.bytes) : std::nullopt;
    const Schema schema = type ? schema_of(type->second.bytes) : Schema();
    if (!envelope || schema.empty() || envelope->second.number == 0) return false;
    if (!message(envelope->second.bytes, schema)) return false;
    // Protobuf leaves an empty list's items out, but without them a reply is not taken for a list.
    if (schema.back().name == "items" && !has_items_) {
      out_.pop_back();
      key("items");
      out_ += "[]}";
    }
    return true;
  }

  bool event(std::string_view frame) {
    const auto parts = read_pair(frame);
    const auto extension = parts ? read_pair(parts->second.bytes) : std::nullopt;
    if (!parts || !extension) return false;
    out_ += '{';
    key("type");
    append_json_string(out_, parts->first.bytes);
    key("object");
    const bool whole = object(extension->first.bytes);
    out_ += '}';
    return whole;
  }

  std::string take() { return std::move(out_); }

 private:
  void separate() {
    if (out_.back() != '{' && out_.back() != '[') out_ += ',';
  }

  void key(std::string_view name) {
    separate();
    append_json_string(out_, name);
    out_ += ':';
  }

  bool message(std::string_view bytes, Schema schema, bool closed = false) {
    out_ += '{';
    const bool whole = fields(bytes, schema, closed);
    out_ += '}';
    return whole;
  }

  // Kubernetes writes the elements of a repeated field one after another.
  bool fields(std::string_view bytes, Schema schema, bool closed) {
    Reader reader(bytes);
    const Field* open = nullptr;
    std::string_view closer;
    while (const auto value = reader.next()) {
      const auto field = std::ranges::find(schema, value->number, &Field::number);
      if (field == schema.end() ? !closed : field->type == Type::kIgnored) continue;
      if (field == schema.end()) {
        out_ += std::exchange(closer, "");
        key("#" + std::to_string(value->number));
        out_ += "{}";
        continue;
      }
      if (&*field != open || closer.empty()) {
        out_ += closer;
        open = &*field;
        closer = begin(*field);
      }
      if (!element(*field, *value)) return false;
    }
    out_ += closer;
    return reader.whole();
  }

  // Returns what closes the field.
  std::string_view begin(const Field& field) {
    if (field.type == Type::kInline) return "";
    key(field.name);
    if (field.type < Type::kTexts) return "";
    const bool map = field.type >= Type::kTextMap;
    out_ += map ? '{' : '[';
    return map ? "}" : "]";
  }

  bool element(const Field& field, const Value& value) {
    switch (field.type) {
      case Type::kTexts:
        separate();
        [[fallthrough]];
      case Type::kText:
        append_json_string(out_, value.bytes);
        break;
      case Type::kInteger:
        out_ += std::to_string(static_cast<int64_t>(value.integer));
        break;
      case Type::kFlag:
        out_ += value.integer != 0 ? "true" : "false";
        break;
      case Type::kTime:
        return time(value.bytes);
      case Type::kMessages:
        if (field.keep != nullptr) {
          const auto pair = read_pair(value.bytes);
          if (!pair || !field.keep(pair->first.bytes)) return pair.has_value();
        }
        separate();
        if (field.name == "items") return item(value.bytes, {field.first, field.count});
        [[fallthrough]];
      case Type::kMessage:
        return message(value.bytes, {field.first, field.count}, field.closed);
      case Type::kInline:
        return fields(value.bytes, {field.first, field.count}, field.closed);
      case Type::kIgnored:
        break;
      case Type::kTextMap:
      case Type::kQuantityMap:
        return entry(field, value.bytes);
    }
    return true;
  }

  bool item(std::string_view bytes, Schema schema) {
    has_items_ = true;
    const size_t before = out_.size();
    if (!message(bytes, schema)) out_.replace(before, std::string::npos, "null");
    return true;
  }

  bool time(std::string_view bytes) {
    const auto parts = read_pair(bytes);
    if (!parts) return false;
    const std::chrono::seconds since(std::min(parts->first.integer, kLastSecond));
    out_ += bytes.empty() ? "null" : json_string(format_timestamp(Time(since)));
    return true;
  }

  bool entry(const Field& field, std::string_view bytes) {
    const auto pair = read_pair(bytes);
    if (!pair) return false;
    if (field.keep != nullptr && !field.keep(pair->first.bytes)) return true;
    std::string_view text = pair->second.bytes;
    if (field.type == Type::kQuantityMap) {
      const auto quantity = read_pair(text);
      if (!quantity) return false;
      text = quantity->first.bytes;
    }
    key(pair->first.bytes);
    append_json_string(out_, text);
    return true;
  }

  std::string out_;
  bool has_items_ = false;
};

}  // namespace

std::optional<std::string> object_to_json(std::string_view bytes) {
  Writer writer;
  return writer.object(bytes) ? std::optional(writer.take()) : std::nullopt;
}

std::optional<std::string> event_to_json(std::string_view frame) {
  Writer writer;
  return writer.event(frame) ? std::optional(writer.take()) : std::nullopt;
}

}  // namespace slicepack::protobuf
