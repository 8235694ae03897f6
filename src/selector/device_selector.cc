#include "selector/device_selector.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "model/text.h"

namespace slicepack {
namespace {

using Error = std::monostate;
using Value = std::variant<Error, bool, int64_t, std::string>;
using Expression = std::function<Value(std::string_view driver, const Device& device)>;

constexpr int kDeepest = 32;

struct Unsupported {};

Expression constant(Value value) {
  return [value = std::move(value)](std::string_view, const Device&) { return value; };
}

Expression attribute(std::string name) {
  return [name = std::move(name)](std::string_view, const Device& device) -> Value {
    const std::string_view stored = device.attributes.get(name);
    if (stored.empty()) return Error();
    const std::string_view text = stored.substr(1);
    if (stored.front() == Device::kBool) return text == "true";
    if (stored.front() == Device::kInt) return parse_integer(text).value_or(0);
    return stored.front() == Device::kString ? Value(std::string(text)) : Error();
  };
}

Expression presence(std::string name) {
  return [name = std::move(name)](std::string_view, const Device& device) {
    return Value(device.attributes.contains(name));
  };
}

// A chain of && (`deciding` is false) or of || (true). As in CEL, an operand with the deciding
// value outweighs an error in any other.
Expression chain(std::vector<Expression> operands, bool deciding) {
  if (operands.size() == 1) return std::move(operands.front());
  return [operands = std::move(operands), deciding](std::string_view driver, const Device& device) {
    Value result = !deciding;
    for (const Expression& operand : operands) {
      const Value value = operand(driver, device);
      if (value == Value(deciding)) return Value(deciding);
      if (!std::holds_alternative<bool>(value)) result = Error();
    }
    return result;
  };
}

Expression applied(Expression left, Expression right, const auto& apply) {
  return [left = std::move(left), right = std::move(right), apply](std::string_view driver,
                                                                   const Device& device) -> Value {
    const Value a = left(driver, device);
    const Value b = right(driver, device);
    if (std::holds_alternative<Error>(a) || std::holds_alternative<Error>(b)) return Error();
    return apply(a, b);
  };
}

Value compare(std::string_view sign, const Value& a, const Value& b) {
  if (sign == "==" || sign == "!=") return (a == b) == (sign == "==");
  if (a.index() != b.index()) return Error();
  if (a == b) return sign.ends_with('=');
  return (a < b) == sign.starts_with('<');
}

Value search(std::string_view method, const Value& a, const Value& b) {
  const auto* text = std::get_if<std::string>(&a);
  const auto* part = std::get_if<std::string>(&b);
  if (text == nullptr || part == nullptr) return Error();
  if (method == "contains") return text->contains(*part);
  return method == "startsWith" ? text->starts_with(*part) : text->ends_with(*part);
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Expression run() {
    Expression whole = disjunction();
    if (!trim(rest_).empty()) throw Unsupported();
    return whole;
  }

 private:
  bool take(std::string_view token) {
    rest_ = trim(rest_);
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  void expect(std::string_view token) {
    if (!take(token)) throw Unsupported();
  }

  std::string word() {
    constexpr std::string_view kLetters =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    rest_ = trim(rest_);
    std::string found(rest_.substr(0, rest_.find_first_not_of(kLetters)));
    if (found.empty()) throw Unsupported();
    rest_.remove_prefix(found.size());
    return found;
  }

  Value literal() {
    for (const std::string_view mark : {"\"", "'"}) {
      if (!take(mark)) continue;
      std::string text(rest_.substr(0, rest_.find(mark)));
      rest_.remove_prefix(text.size());
      if (text.contains('\\')) throw Unsupported();
      expect(mark);
      return text;
    }
    const std::string sign = take("-") ? "-" : "";
    const std::string text = sign + word();
    if (text == "true" || text == "false") return text == "true";
    if (const auto number = parse_integer(text)) return *number;
    throw Unsupported();
  }

  static std::string as_text(const Value& value) {
    if (const auto* text = std::get_if<std::string>(&value)) return *text;
    throw Unsupported();
  }

  std::string subscript() {
    expect("[");
    std::string key = as_text(literal());
    expect("]");
    return key;
  }

  std::string domain() {
    expect("device.attributes");
    return subscript() + "/";
  }

  Expression attribute_access() {
    const std::string prefix = domain();
    if (!take(".?")) return attribute(prefix + (take(".") ? word() : subscript()));
    const std::string name = prefix + word();
    expect(".orValue(");
    Value otherwise = literal();
    expect(")");
    return [name, otherwise = std::move(otherwise), read = attribute(name)](std::string_view driver,
                                                                            const Device& device) {
      return device.attributes.contains(name) ? read(driver, device) : otherwise;
    };
  }

  Expression primary() {
    if (take("(")) {
      Expression inner = disjunction();
      expect(")");
      return inner;
    }
    if (take("has(")) {
      const std::string prefix = domain();
      expect(".");
      Expression test = presence(prefix + word());
      expect(")");
      return test;
    }
    if (take("device.driver"))
      return [](std::string_view driver, const Device&) { return Value(std::string(driver)); };
    if (rest_.starts_with("device")) return attribute_access();
    Value value = literal();
    const std::string_view before = rest_;
    if (take("in") && trim(rest_).starts_with("device")) return presence(domain() + as_text(value));
    rest_ = before;
    return constant(std::move(value));
  }

  Expression unary() {
    if (++depth_ > kDeepest) throw Unsupported();
    Expression operand =
        take("!") ? applied(unary(), constant(false),
                            [](const Value& a, const Value& b) { return compare("<=", a, b); })
                  : primary();
    --depth_;
    for (const std::string_view method : {"startsWith", "endsWith", "contains"}) {
      if (!take("." + std::string(method) + "(")) continue;
      Expression part = constant(literal());
      expect(")");
      return applied(std::move(operand), std::move(part), std::bind_front(search, method));
    }
    return operand;
  }

  Expression relation() {
    Expression left = unary();
    for (const std::string_view sign : {"==", "!=", "<=", ">=", "<", ">"}) {
      if (take(sign)) return applied(std::move(left), unary(), std::bind_front(compare, sign));
    }
    if (!take("in")) return left;
    expect("[");
    std::vector<Value> list{literal()};
    while (take(",")) list.push_back(literal());
    expect("]");
    return applied(std::move(left), constant(true),
                   [list = std::move(list)](const Value& a, const Value& /*unused*/) {
                     return Value(std::ranges::contains(list, a));
                   });
  }

  Expression conjunction() {
    std::vector<Expression> operands{relation()};
    while (take("&&")) operands.push_back(relation());
    return chain(std::move(operands), /*deciding=*/false);
  }

  Expression disjunction() {
    std::vector<Expression> operands{conjunction()};
    while (take("||")) operands.push_back(conjunction());
    return chain(std::move(operands), /*deciding=*/true);
  }

  std::string_view rest_;
  int depth_ = 0;
};

}  // namespace

std::optional<DeviceSelector> compile_device_selector(std::string_view expression) {
  try {
    return [compiled = Parser(expression).run()](std::string_view driver, const Device& device) {
      return compiled(driver, device) == Value(true);
    };
  } catch (const Unsupported&) {
    return std::nullopt;
  }
}

}  // namespace slicepack
