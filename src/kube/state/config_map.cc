#include "kube/state/config_map.h"

#include <fmt/format.h>

#include "kube/access/url.h"
#include "kube/decoding/base64.h"
#include "kube/decoding/json.h"
#include "kube/state/fields.h"
#include "model/labels.h"
#include "model/text.h"

namespace slicepack::state {
namespace {

constexpr std::string_view kPackedKey = "state.json.zst";
constexpr size_t kMaxNamespaceLength = 63;

// A new leader waits for a read, and an eviction for a write.
constexpr Duration kReadPatience = std::chrono::seconds(3);
constexpr Duration kWritePatience = std::chrono::seconds(5);

// The API server ignores the version in an apply that creates the object. No existing object has
// this version.
constexpr std::string_view kOnlyIfAbsent = R"("resourceVersion":"1")";

// A label key's prefix has the syntax of a DNS name.
bool is_dns_name(const std::string& text) { return !label_key_fault(text + "/x"); }

std::string path_of(const Location& location) {
  return fmt::format("/api/v1/namespaces/{}/configmaps/{}", url_escape(location.ns),
                     url_escape(location.name));
}

Revision revision_of(Json object) {
  return {.uid = std::string(object["metadata"]["uid"].text()),
          .version = std::string(object["metadata"]["resourceVersion"].text()),
          .has_misplaced_key = !object["data"][kPackedKey].is_null() ||
                               !object["binaryData"]["format"].is_null() ||
                               !object["binaryData"]["writer"].is_null()};
}

Found contents_of(Json object) {
  const Json format = object["data"]["format"];
  const Json packed = object["binaryData"][kPackedKey];
  if (format.is_null() && packed.is_null()) return {};
  const auto damaged = [](std::string fault) {
    return Found{.kind = Found::Kind::kDamaged, .fault = std::move(fault)};
  };
  const int64_t number = parse_integer(format.text()).value_or(0);
  if (number > kFormat) {
    return {.kind = Found::Kind::kNewer,
            .fault = fmt::format("its format is {}, and this release reads {}", number, kFormat)};
  }
  if (number < 1) return damaged(fmt::format("its format is {}", quote(format.text())));
  if (packed.is_null()) return damaged(fmt::format("binaryData has no {}", kPackedKey));
  auto bytes = from_base64(std::string(packed.text()));
  if (!bytes) return damaged(fmt::format("{} {}", kPackedKey, bytes.error()));
  return {.kind = Found::Kind::kPacked, .packed = *std::move(bytes)};
}

}  // namespace

std::expected<Location, std::string> parse_location(std::string_view text) {
  const size_t slash = text.find('/');
  if (slash == std::string_view::npos) {
    return std::unexpected(quote(text) + " is not NAMESPACE/NAME");
  }
  Location location{.ns = std::string(text.substr(0, slash)),
                    .name = std::string(text.substr(slash + 1))};
  if (!is_dns_name(location.ns) || location.ns.contains('.') ||
      location.ns.size() > kMaxNamespaceLength) {
    return std::unexpected(quote(location.ns) + " is not a valid name for a namespace");
  }
  if (!is_dns_name(location.name)) {
    return std::unexpected(quote(location.name) + " is not a valid name for a ConfigMap");
  }
  return location;
}

ApiRequest read_request(const Location& location) {
  return {.path = path_of(location), .patience = kReadPatience};
}

std::optional<Found> found_in(const ApiReply& reply, const Location& location) {
  JsonParser parser;
  const Json body = parser.parse(reply.body).value_or(Json());
  // A proxy or a starting server can answer 404 too, but names no object.
  if (reply.status == 404 && body["details"]["name"].text() == location.name) return Found();
  Revision revision = revision_of(body);
  if (!reply.ok() || revision.uid.empty()) return std::nullopt;
  Found found = contents_of(body);
  found.revision = std::move(revision);
  found.writer = body["data"]["writer"].text();
  return found;
}

ApiRequest write_request(const Location& location, const Revision& last, std::string_view writer,
                         const std::string& packed) {
  // With the UID, the apply also fails if the object has been deleted.
  const std::string condition = last.uid.empty()
                                    ? std::string(kOnlyIfAbsent)
                                    : fmt::format(R"("uid":{},"resourceVersion":{})",
                                                  json_string(last.uid), json_string(last.version));
  // An apply cannot remove another writer's key, and no key may be in both maps.
  const bool merges = last.has_misplaced_key;
  return {.verb = ApiVerb::kPatch,
          .path = path_of(location) + "?fieldManager=slicepack" + (merges ? "" : "&force=true"),
          .body = fmt::format(
              R"({{"apiVersion":"v1","kind":"ConfigMap","metadata":{{"name":{},{}}},)"
              R"("data":{{"format":"{}","writer":{}{}}},"binaryData":{{"{}":"{}"{}}}}})",
              json_string(location.name), condition, kFormat, json_string(writer),
              merges ? fmt::format(R"(,"{}":null)", kPackedKey) : "", kPackedKey, to_base64(packed),
              merges ? R"(,"format":null,"writer":null)" : ""),
          .content_type = merges ? "application/merge-patch+json" : "application/apply-patch+yaml",
          .accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json",
          .patience = kWritePatience};
}

Revision revision_in(const ApiReply& reply) {
  JsonParser parser;
  return revision_of(parser.parse(reply.body).value_or(Json()));
}

}  // namespace slicepack::state
