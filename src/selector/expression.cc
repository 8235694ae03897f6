#include "selector/expression.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/labels.h"
#include "model/text.h"
#include "selector/selector.h"

namespace slicepack {
namespace {

bool is_keyword(std::string_view text, std::string_view keyword) {
  return std::ranges::equal(text, keyword, [](char a, char b) { return (a | 0x20) == b; });
}

std::optional<std::string> add_value(std::string_view value, Requirement& requirement) {
  if (const auto fault = label_value_fault(value)) {
    return fmt::format("the value {} {}", quote(value), *fault);
  }
  requirement.values.emplace_back(value);
  return std::nullopt;
}

// Fills in the operator and values, or returns the fault.
std::optional<std::string> compile(std::string_view text, Requirement& requirement) {
  const bool negated = text.starts_with('!');
  if (negated) text = trim(text.substr(1));
  requirement.op = negated ? Operator::kNotIn : Operator::kIn;

  const size_t open = text.find('(');
  if (open == std::string_view::npos) {
    if (negated && text.empty()) return "a value must follow '!'";
    if (text.contains(',')) return "write a list as in(a,b)";
    return add_value(text, requirement);
  }
  const std::string_view function = trim(text.substr(0, open));
  if (!is_keyword(function, "in") && !is_keyword(function, "exists")) {
    return "the forms are v, !v, in(a,b), !in(a,b), exists() and !exists()";
  }
  if (!text.ends_with(')')) return "it must end with ')'; in YAML, quote the expression";
  std::string_view items = text.substr(open + 1, text.size() - open - 2);
  if (is_keyword(function, "exists")) {
    requirement.op = negated ? Operator::kDoesNotExist : Operator::kExists;
    if (!trim(items).empty()) return "exists() takes no value";
    return std::nullopt;
  }
  while (true) {
    const size_t comma = items.find(',');
    const std::string_view item = trim(items.substr(0, comma));
    if (item.empty()) return "in(...) has an empty item";
    if (auto fault = add_value(item, requirement)) return fault;
    if (comma == std::string_view::npos) return std::nullopt;
    items.remove_prefix(comma + 1);
  }
}

}  // namespace

std::expected<Requirement, std::string> parse_expression(std::string_view key,
                                                         std::string_view expression) {
  if (const auto fault = label_key_fault(key)) {
    return std::unexpected(fmt::format("the label key {} {}", quote(key), *fault));
  }
  Requirement requirement{.key = stored_key(key)};
  if (const auto fault = compile(trim(expression), requirement)) {
    return std::unexpected(
        fmt::format("{} is not a valid expression for {}: {}", quote(expression), key, *fault));
  }
  return requirement;
}

}  // namespace slicepack
