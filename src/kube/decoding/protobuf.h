#pragma once

#include <optional>
#include <string>
#include <string_view>

// Kubernetes' protobuf encoding, which costs the API server far less than JSON. Each protobuf
// object is rewritten as JSON that has only the fields in protobuf_schema.cc, so one decoder serves
// the API server, kube-scheduler's calls and manifests. An unknown field of a closed message
// appears as "#NUMBER". Thread-safe.
namespace slicepack::protobuf {

// Nothing if the bytes are not protobuf, are malformed, or hold a kind that we have no schema for.
// A malformed item of a list becomes null, and spoils no other.
std::optional<std::string> object_to_json(std::string_view bytes);

// Like object_to_json, for one frame of a watch, without its length.
std::optional<std::string> event_to_json(std::string_view frame);

}  // namespace slicepack::protobuf
