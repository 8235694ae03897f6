#include "kube/decoding/field_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "model/quantity.h"
#include "model/text.h"

namespace slicepack {
namespace {

constexpr std::array<std::pair<std::string_view, Operator>, 6> kOperators{
    {{"In", Operator::kIn},
     {"NotIn", Operator::kNotIn},
     {"Exists", Operator::kExists},
     {"DoesNotExist", Operator::kDoesNotExist},
     {"Gt", Operator::kGt},
     {"Lt", Operator::kLt}}};

}  // namespace

void FieldReader::fail(std::string_view field, std::string_view cause) {
  if (fault_.empty()) fault_ = fmt::format("{}: {}", field, cause);
}

Json FieldReader::object(Json parent, std::string_view key) {
  const Json value = parent[key];
  if (value.is_object()) return value;
  if (!value.is_null()) fail(key, "must be a map");
  return {};
}

std::vector<Json> FieldReader::list(Json parent, std::string_view key) {
  const Json value = parent[key];
  if (!value.is_null() && !value.is_array()) fail(key, "must be a list");
  return value.elements();
}

std::vector<Json> FieldReader::objects(Json parent, std::string_view key) {
  std::vector<Json> elements = list(parent, key);
  const auto misfit = [](Json element) { return !element.is_object() && !element.is_null(); };
  if (std::erase_if(elements, misfit) > 0) fail(key, "must be a list of maps");
  return elements;
}

std::string FieldReader::scalar(Json value, std::string_view field) {
  if (const auto text = value.string()) return std::string(*text);
  if (value.is_null()) return "";
  if (!value.is_object() && !value.is_array()) return value.dump();
  fail(field, "has a map or list where a single value belongs");
  return "";
}

std::string FieldReader::text(Json parent, std::string_view key) {
  return scalar(parent[key], key);
}

std::vector<std::string> FieldReader::texts(Json parent, std::string_view key) {
  std::vector<std::string> texts;
  for (const Json element : list(parent, key)) texts.push_back(scalar(element, key));
  return texts;
}

int32_t FieldReader::integer(Json parent, std::string_view key) {
  const std::string spelling = text(parent, key);
  if (spelling.empty()) return 0;
  const auto value = parse_integer(spelling);
  if (value && std::in_range<int32_t>(*value)) return static_cast<int32_t>(*value);
  fail(key, fmt::format("{} is not a 32-bit whole number", quote(spelling)));
  return 0;
}

bool FieldReader::flag(Json parent, std::string_view key) {
  const std::string spelling = text(parent, key);
  if (!spelling.empty() && spelling != "true" && spelling != "false") {
    fail(key, fmt::format("{} is neither true nor false", quote(spelling)));
  }
  return spelling == "true";
}

Labels FieldReader::labels(Json parent, std::string_view key, bool (*keep)(std::string_view)) {
  Labels labels;
  for (const auto& [name, value] : object(parent, key).members()) {
    if (keep != nullptr && !keep(name)) continue;
    if (const auto text = value.string()) {
      labels.set(name, *text);
    } else {
      labels.set(name, scalar(value, fmt::format("{}: {}", key, quote(name))));
    }
  }
  labels.shrink_to_fit();
  return labels;
}

Resources FieldReader::resources(Json parent, std::string_view key) {
  Resources resources;
  for (const auto& [name, value] : object(parent, key).members()) {
    if (value.is_null()) continue;
    if (const auto amount = parse_amount(name, scalar(value, key))) {
      resources.set(name, *amount);
    } else {
      fail(key, fmt::format("{}: {}", quote(name), amount.error()));
    }
  }
  return resources;
}

std::vector<Requirement> FieldReader::requirements(Json parent, std::string_view key) {
  std::vector<Requirement> requirements;
  for (const Json entry : objects(parent, key)) {
    const std::string name = text(entry, "operator");
    const auto* known =
        std::ranges::find(kOperators, name, &decltype(kOperators)::value_type::first);
    if (known == kOperators.end()) {
      if (name.empty()) fail(key, "an operator is missing");
      note_unknown_operator(name);
      requirements.push_back({.key = text(entry, "key"), .op = Operator::kNotIn});
      continue;
    }
    requirements.push_back(
        {.key = text(entry, "key"), .op = known->second, .values = texts(entry, "values")});
  }
  return requirements;
}

PodSelector FieldReader::selector(Json selector) {
  PodSelector all;
  for (const auto& [key, value] : labels(selector, "matchLabels")) {
    all.push_back({.key = std::string(key), .op = Operator::kIn, .values = {std::string(value)}});
  }
  std::ranges::move(requirements(selector, "matchExpressions"), std::back_inserter(all));
  return all;
}

std::optional<std::vector<NodeSelectorTerm>> FieldReader::node_selector(Json parent,
                                                                        std::string_view key) {
  const Json selector = object(parent, key);
  if (selector.is_null()) return std::nullopt;
  std::vector<NodeSelectorTerm> terms;
  for (const Json term : objects(selector, "nodeSelectorTerms")) {
    terms.push_back({.expressions = requirements(term, "matchExpressions"),
                     .fields = requirements(term, "matchFields")});
  }
  return terms;
}

std::string unknown_field_in(Json object, std::string_view path,
                             std::initializer_list<std::string_view> known) {
  for (const auto& [name, value] : object.members()) {
    if (!value.is_null() && !std::ranges::contains(known, name))
      return "has the unknown field " + quote(fmt::format("{}{}", path, name));
  }
  return "";
}

}  // namespace slicepack
