#include "simulate/decoded_fields.h"

#include <algorithm>

namespace slicepack::simulate {
namespace {

using document::Value;
using protobuf::Type;

void add_members(const Value& original, protobuf::Schema schema, bool is_closed, Value& kept);

void add_message(const Value& original, const protobuf::Field& field, Value& kept) {
  if (!original.is_map()) {
    if (kept.is_null()) kept = as_typed(original);
    return;
  }
  kept.kind = Value::Kind::kMap;
  add_members(original, {field.first, field.count}, field.closed, kept);
}

void add_field(const Value& original, const protobuf::Field& field, Value& kept) {
  if (field.type != Type::kMessages || !original.is_list()) {
    if (field.type == Type::kMessage) return add_message(original, field, kept);
    if (kept.is_null()) kept = as_typed(original);
    return;
  }
  kept.kind = Value::Kind::kList;
  kept.items.resize(original.items.size());
  for (size_t i = 0; i < kept.items.size(); ++i)
    add_message(original.items[i], field, kept.items[i]);
  if (field.keep == nullptr) return;
  std::erase_if(kept.items,
                [&](const Value& item) { return !field.keep(item[field.first->name].text); });
}

void add_members(const Value& original, protobuf::Schema schema, bool is_closed, Value& kept) {
  for (const Value::Entry& entry : original.entries) {
    if (entry.value.is_null()) continue;
    const protobuf::Field* field = protobuf::field_named(schema, entry.key);
    if (field != nullptr && field->type != Type::kIgnored) {
      add_field(entry.value, *field, kept.ensure(entry.key));
    } else if (field == nullptr && is_closed) {
      kept.ensure(entry.key) = as_typed(entry.value);
    }
  }
}

}  // namespace

Value as_typed(const Value& value) {
  Value copy{.kind = value.kind, .quoted = value.is_scalar(), .text = value.text};
  for (const Value& item : value.items) copy.items.push_back(as_typed(item));
  for (const Value::Entry& entry : value.entries)
    copy.entries.emplace_back(entry.key, entry.line, as_typed(entry.value));
  return copy;
}

void add_decoded_fields(const Value& original, protobuf::Schema schema, Value& checked) {
  add_members(original, schema, /*is_closed=*/false, checked);
}

}  // namespace slicepack::simulate
