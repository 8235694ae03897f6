#pragma once

#include "document/value.h"
#include "kube/decoding/protobuf_schema.h"

// The decoder's schema is the one list of the fields that scheduling reads.
namespace slicepack::simulate {

// A copy in which every scalar is a string, spelled as it was typed.
document::Value as_typed(const document::Value& value);

// Copies to `checked` the other fields of `original` that the decoder would read from a watch, and
// the fields that the decoder would find unknown.
void add_decoded_fields(const document::Value& original, protobuf::Schema schema,
                        document::Value& checked);

}  // namespace slicepack::simulate
