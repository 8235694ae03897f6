#include "kube/access/exchange.h"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "kube/decoding/json.h"
#include "model/text.h"

namespace slicepack {

std::string_view name_of(ApiVerb verb) {
  constexpr std::array kNames{"get", "list", "watch", "create", "patch", "delete"};
  return kNames.at(std::to_underlying(verb));
}

std::string ApiReply::describe() const {
  if (status == 0) return failure;
  JsonParser parser;
  const std::string_view message = parser.parse(body).value_or(Json())["message"].text();
  return fmt::format("{}: {}", status, message.empty() ? quote(trim(body)) : shorten(message, 512));
}

}  // namespace slicepack
