#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "model/time.h"

// One request to the API server, and its reply.
namespace slicepack {

enum class ApiVerb { kGet, kList, kWatch, kCreate, kPatch, kDelete };

// "get", "list" and so on.
std::string_view name_of(ApiVerb verb);

inline constexpr std::string_view kAcceptJson = "application/json";
// For pods and nodes. The caller still gets JSON, but with only the fields that we decode.
inline constexpr std::string_view kAcceptProtobuf =
    "application/vnd.kubernetes.protobuf,application/json";
// Asks for the object's metadata alone, for a reply that will not be read.
inline constexpr std::string_view kAcceptMetadata =
    "application/vnd.kubernetes.protobuf;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,"
    "application/json";

struct ApiRequest {
  ApiVerb verb = ApiVerb::kGet;
  std::string path;  // With its query, and already escaped.
  std::string body;
  std::string_view content_type = "application/json";
  std::string_view accept = kAcceptJson;
  // The longest that the server may stay silent.
  Duration patience = std::chrono::seconds(15);
  // If set, takes a successful reply's body piece by piece. Returning false ends the request.
  std::function<bool(std::string_view)> on_data;
};

struct ApiReply {
  int status = 0;  // 0 if there was no whole reply; `failure` then says why.
  std::string body;
  std::string failure;
  std::optional<Duration> retry_after;

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
  // The same request may succeed later, or may have been carried out.
  [[nodiscard]] bool transient() const {
    return status == 0 || status == 408 || status == 429 || status >= 500;
  }
  // For people: "403: pods is forbidden: ...".
  [[nodiscard]] std::string describe() const;
};

}  // namespace slicepack
