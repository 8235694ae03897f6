#include "kube/decoding/json.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <nlohmann/json.hpp>

namespace slicepack {

namespace dom = simdjson::dom;

namespace {

// simdjson's own messages address its programmers.
std::string_view cause_of(simdjson::error_code error) {
  switch (error) {
    case simdjson::EMPTY:
      return "it is empty";
    case simdjson::UTF8_ERROR:
      return "it is not UTF-8";
    case simdjson::NUMBER_ERROR:
    case simdjson::BIGINT_ERROR:
      return "a number is malformed or too large";
    case simdjson::STRING_ERROR:
    case simdjson::UNCLOSED_STRING:
    case simdjson::UNESCAPED_CHARS:
      return "a string is not closed, or badly escaped";
    case simdjson::INCORRECT_TYPE:
      return "a value has the wrong type";
    case simdjson::MEMALLOC:
    case simdjson::CAPACITY:
      return "it is too large";
    default:
      return "it is cut short, or its syntax is wrong";
  }
}

}  // namespace

struct JsonAccess {
  static Json wrap(dom::element element) {
    Json json;
    json.element_ = std::bit_cast<decltype(json.element_)>(element);
    return json;
  }

  template <typename T>
  static std::optional<T> as(const Json& json) {
    T value;
    if (json.element_ == Json().element_ ||
        std::bit_cast<dom::element>(json.element_).get(value) != simdjson::SUCCESS) {
      return std::nullopt;
    }
    return value;
  }

  static std::optional<dom::element> element(const Json& json) {
    if (json.element_ == Json().element_) return std::nullopt;
    return std::bit_cast<dom::element>(json.element_);
  }
};

bool Json::is_null() const {
  const auto element = JsonAccess::element(*this);
  return !element || element->is_null();
}

bool Json::is_object() const { return JsonAccess::as<dom::object>(*this).has_value(); }
bool Json::is_array() const { return JsonAccess::as<dom::array>(*this).has_value(); }

Json Json::operator[](std::string_view key) const {
  const auto object = JsonAccess::as<dom::object>(*this);
  dom::element value;
  if (!object || object->at_key(key).get(value) != simdjson::SUCCESS) return {};
  return JsonAccess::wrap(value);
}

Json Json::find_any_case(std::string_view key) const {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  Json found;
  for (const auto& [name, value] : members()) {
    if (std::ranges::equal(name, key, {}, lower, lower)) found = value;
  }
  return found;
}

std::vector<Json> Json::elements() const {
  std::vector<Json> elements;
  if (const auto array = JsonAccess::as<dom::array>(*this)) {
    elements.reserve(array->size());
    for (const dom::element element : *array) elements.push_back(JsonAccess::wrap(element));
  }
  return elements;
}

std::vector<Json::Member> Json::members() const {
  std::vector<Member> members;
  if (const auto object = JsonAccess::as<dom::object>(*this)) {
    members.reserve(object->size());
    for (const auto [key, value] : *object) members.emplace_back(key, JsonAccess::wrap(value));
  }
  return members;
}

std::optional<std::string_view> Json::string() const {
  return JsonAccess::as<std::string_view>(*this);
}

std::optional<int64_t> Json::integer() const { return JsonAccess::as<int64_t>(*this); }

std::string Json::dump() const {
  const auto element = JsonAccess::element(*this);
  return element ? simdjson::minify(*element) : "null";
}

struct JsonParser::State {
  dom::parser parser;
  size_t max_depth = 0;
};

JsonParser::JsonParser(size_t max_depth) : state_(std::make_unique<State>()) {
  state_->max_depth = max_depth;
}

JsonParser::~JsonParser() = default;

std::expected<Json, std::string> JsonParser::parse(std::string_view text) {
  dom::parser& parser = state_->parser;
  simdjson::error_code error = text.empty() ? simdjson::EMPTY : simdjson::SUCCESS;
  if (parser.capacity() < text.size()) error = parser.allocate(text.size(), state_->max_depth);
  dom::element root;
  if (error == simdjson::SUCCESS) error = parser.parse(text.data(), text.size()).get(root);
  if (error == simdjson::SUCCESS) return JsonAccess::wrap(root);
  if (error == simdjson::DEPTH_ERROR) {
    return std::unexpected(fmt::format("JSON nested deeper than {} levels", state_->max_depth));
  }
  return std::unexpected(fmt::format("invalid JSON ({})", cause_of(error)));
}

std::expected<ListPage, std::string> split_list(std::string& body) {
  body.reserve(body.size() + simdjson::SIMDJSON_PADDING);
  try {
    simdjson::ondemand::parser parser;
    simdjson::ondemand::document document =
        parser.iterate(body.data(), body.size(), body.capacity());
    ListPage page;
    bool has_items = false;
    for (simdjson::ondemand::field field : document.get_object()) {
      if (field.key() == "metadata") {
        for (simdjson::ondemand::field entry : field.value().get_object()) {
          if (entry.key() == "resourceVersion") {
            page.resource_version = entry.value().get_string().value();
          } else if (entry.key() == "continue") {
            page.next = entry.value().get_string().value();
          }
        }
      } else if (field.key() == "items") {
        has_items = true;
        if (field.value().is_null().value()) continue;
        for (simdjson::ondemand::value item : field.value().get_array()) {
          page.items.push_back(item.raw_json().value());
        }
      }
    }
    // Taking some other reply for an empty list would make us forget the whole cluster.
    if (!has_items) return std::unexpected("the reply is not a list");
    return page;
  } catch (const simdjson::simdjson_error& error) {
    return std::unexpected(fmt::format("the list is invalid JSON ({})", cause_of(error.error())));
  }
}

void append_json_string(std::string& out, std::string_view text) {
  const auto plain = [](unsigned char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, plain)) {
    out += '"';
    out += text;
    out += '"';
  } else {
    out += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
}

std::string json_string(std::string_view text) {
  std::string out;
  append_json_string(out, text);
  return out;
}

}  // namespace slicepack
