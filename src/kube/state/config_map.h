#pragma once

#include <expected>
#include <optional>
#include <string>
#include <string_view>

#include "kube/access/exchange.h"

// The ConfigMap that holds the state: the requests for it, and what their replies say.
namespace slicepack::state {

struct Location {
  std::string ns;
  std::string name;

  [[nodiscard]] std::string text() const { return ns + "/" + name; }
};

// NAMESPACE/NAME. The error says which part is not valid.
std::expected<Location, std::string> parse_location(std::string_view text);

// One version of the ConfigMap. `uid` and `version` are empty if it does not exist.
struct Revision {
  std::string uid;
  std::string version;
  bool has_misplaced_key = false;  // In `data` instead of `binaryData`, or the reverse.

  bool operator==(const Revision&) const = default;
};

struct Found {
  enum class Kind { kNothing, kPacked, kDamaged, kNewer };

  Kind kind = Kind::kNothing;  // Also for a ConfigMap that has none of our keys.
  Revision revision;
  std::string writer;  // Names the term that wrote it.
  std::string packed;
  std::string fault;  // For kDamaged and kNewer.
};

ApiRequest read_request(const Location& location);
// Nothing if the read has failed.
std::optional<Found> found_in(const ApiReply& reply, const Location& location);

// Gets a 409 unless the ConfigMap is still at `last`. The request is a server-side apply, because
// RBAC can limit that to one name even where it creates the object. Others' keys and labels stay.
ApiRequest write_request(const Location& location, const Revision& last, std::string_view writer,
                         const std::string& packed);
Revision revision_in(const ApiReply& reply);

}  // namespace slicepack::state
