#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <spanstream>

#include "document/readers.h"
#include "model/text.h"

namespace slicepack::document {
namespace {

constexpr std::string_view kStandardTag = "tag:yaml.org,2002:";

// Mistakes that come with pasted text, each with its error message.
constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kSlips{{
    {":\u00A0", "a non-breaking space follows the colon; retype it as an ordinary space"},
    {"```", "this is a Markdown code fence; remove it"},
    {"// ", "a comment starts with '#', not '//'"},
}};

class YamlEvents : public YAML::EventHandler {
 public:
  YamlEvents(std::string_view text, Builder& builder) : text_(text), builder_(builder) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp reports empty documents for ever at a token that cannot start one.
    if (mark.pos == document_start_) throw Error{line_of(mark), "a stray character, such as ','"};
    document_start_ = mark.pos;
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    builder_.add({.line = line_of(mark)}, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    builder_.alias(anchor, line_of(mark));
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    Value value{.kind = Value::Kind::kScalar, .line = line_of(mark), .text = text};
    if (tag.starts_with('!') && tag.size() > 1 && text.empty()) {
      value.text = tag;
    } else {
      check_tag(mark, tag);
      value.quoted = tag == "!" || tag.ends_with(":str");
      if (tag.ends_with(":null")) value = {.line = value.line};
    }
    builder_.add(std::move(value), anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    check_tag(mark, tag);
    builder_.open(Value::Kind::kList, line_of(mark), anchor);
  }
  void OnSequenceEnd() override { builder_.close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    check_tag(mark, tag);
    builder_.open(Value::Kind::kMap, line_of(mark), anchor);
  }
  void OnMapEnd() override { builder_.close(); }

  // The parser's complaint, in words that name the likely fix.
  [[nodiscard]] Error explain(const YAML::Exception& error) const {
    const std::string& message = error.msg;
    if (message == YAML::ErrorMsg::DOC_IN_SCALAR || message == YAML::ErrorMsg::EOF_IN_SCALAR) {
      return {last_line_, "a quote that opens on or after this line is not closed"};
    }
    const int lines = static_cast<int>(std::ranges::count(text_, '\n')) - 1;
    const int line = std::min(error.mark.line + 1, lines);
    const std::string_view source = line_at(error.mark);
    // The parser fails on these mistakes only on a later line.
    const std::string_view seen = text_.substr(0, source.end() - text_.begin());
    for (const auto& [slip, cause] : kSlips) {
      const size_t at = seen.rfind(slip);
      if (at == std::string_view::npos) continue;
      const auto later = static_cast<int>(std::ranges::count(seen.substr(at + 1), '\n'));
      if (later <= 1) return {line - later, std::string(cause)};
    }
    std::string_view hint = "check the indentation, colons and quotes";
    if (source.substr(0, source.find_first_not_of(" \t")).contains('\t')) {
      hint = "indent with spaces, not tabs";
    } else if (source.contains("{{")) {
      hint = "if this is a {{ template }}, render it first";
    } else if (source.contains('!')) {
      hint = "quote a value that starts with '!'";
    } else if (message.contains("flow")) {
      hint = "check the brackets and commas";
    }
    const std::string words = quote(message);
    return {line, fmt::format("not valid YAML ({}); {}", words.substr(1, words.size() - 2), hint)};
  }

 private:
  int line_of(const YAML::Mark& mark) { return last_line_ = mark.line + 1; }

  [[nodiscard]] std::string_view from(const YAML::Mark& mark) const {
    return text_.substr(std::min<size_t>(mark.pos, text_.size()));
  }

  [[nodiscard]] std::string_view line_at(const YAML::Mark& mark) const {
    const size_t start = text_.substr(0, text_.size() - from(mark).size()).rfind('\n') + 1;
    return text_.substr(start, text_.find('\n', start) - start);
  }

  // Dropping a tag would turn `! v` into its opposite.
  void check_tag(const YAML::Mark& mark, std::string_view tag) {
    if (tag == "?") return;
    if (tag == "!") {
      // Quoted scalars get this tag too, and only the source tells them apart.
      std::string_view source = from(mark);
      if (source.starts_with('&')) source = trim(source.substr(source.find_first_of(" \t\n")));
      if (!source.starts_with('!')) return;
    }
    constexpr std::array<std::string_view, 9> kKnown{"str", "int", "float",  "bool",     "null",
                                                     "map", "seq", "binary", "timestamp"};
    if (tag.starts_with(kStandardTag) &&
        std::ranges::contains(kKnown, tag.substr(kStandardTag.size()))) {
      return;
    }
    throw Error{line_of(mark), "YAML reads an unquoted '!' as a tag; quote the value"};
  }

  std::string_view text_;
  Builder& builder_;
  int document_start_ = -1;
  int last_line_ = 1;
};

}  // namespace

void read_yaml(std::string text, Builder& builder) {
  // yaml-cpp lets an open quote run to the end of the text, but not over an end-of-document mark.
  text += "...\n";
  YamlEvents events(text, builder);
  std::ispanstream stream{std::span<char>(text)};
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(events)) {
    }
  } catch (const YAML::Exception& error) {
    throw events.explain(error);
  }
}

}  // namespace slicepack::document
