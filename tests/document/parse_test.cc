#include "document/parse.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "document/spelling.h"

namespace slicepack::document {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// The documents as JSON, one a line, or the error.
std::string read(std::string_view text, const Options& options = {}) {
  const auto documents = parse_all(text, options);
  if (!documents) return documents.error().in("f");
  std::string json;
  for (const Value& document : *documents) json += (json.empty() ? "" : "\n") + to_json(document);
  return json;
}

std::string utf16(std::u16string_view text, bool little_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(little_endian ? unit : unit >> 8);
    bytes += static_cast<char>(little_endian ? unit >> 8 : unit);
  }
  return bytes;
}

TEST(Document, EverySpellingGivesTheSameValue) {
  for (const std::string& text : std::vector<std::string>{
           "a: [1, é😀]",
           "\uFEFFa:\r\n- 1\r\n- é😀\r\n",
           "a:\r- 1\r- é😀\r",
           "---\n# note\n---\na: [1, 'é😀']  # note\n...\n---\n",
           "# first file\n\uFEFF---\na: [1, é😀]\n",
           "%YAML 1.2\n---\na: !!seq [!!int 1, !!str é😀]",
           "# caf\xE9\na: [1, é😀]",
           R"({"a": [1, "\u00e9\ud83d\ude00"]})",
           "{\n\t\"a\": [1, \"é😀\"]\n}",
           "{a: [1, é😀,],}",
           utf16(u"\uFEFFa:\r\n- 1\r\n- é😀\r\n", true),
           utf16(u"\uFEFF{\"a\": [1, \"é😀\"]}", false),
       }) {
    EXPECT_EQ(read(text), R"({"a":[1,"é😀"]})") << text;
  }
}

TEST(Document, EmptyTextHasNoDocument) {
  for (const char* text : {"", "\n", "# note", "---\n---\n", "\uFEFF", "null"}) {
    EXPECT_EQ(read(text), "") << text;
    EXPECT_TRUE(parse(text).value().is_null());
  }
}

TEST(Document, ReadsSeveralDocuments) {
  EXPECT_EQ(read("a: 1\n---\nb: 2"), "{\"a\":1}\n{\"b\":2}");
  EXPECT_EQ(read("{\"a\":1}{\"b\":2}\n"), "{\"a\":1}\n{\"b\":2}");
  EXPECT_EQ(read("{\"a\":1}\n---\nb: 2"), "{\"a\":1}\n{\"b\":2}");
  EXPECT_THAT(parse("  a: 1\nb: 2").error().in("f"), StartsWith("f:2: a second document"));
}

TEST(Document, ScalarsKeepTheirText) {
  const Value list = parse("[1.10, 007, no, 0x10, 1e3, 2x4, '5', true]").value();
  EXPECT_EQ(list.items[0].text, "1.10");
  EXPECT_EQ(to_json(list), R"([1.10,"007","no","0x10",1e3,"2x4","5",true])");
  EXPECT_EQ(parse("[1.10]").value().items[0].text, "1.10");
  EXPECT_EQ(read("a: \"q\\\"\\n\xFF\""), "{\"a\":\"q\\\"\\n\uFFFD\"}");
}

TEST(Document, ReadsNumbersAndBooleans) {
  EXPECT_EQ(string_value("+4").as_integer(), 4);
  EXPECT_EQ(string_value("4.0").as_integer(), 4);
  EXPECT_EQ(string_value("04").as_integer(), 4);
  EXPECT_EQ(string_value("-4").as_integer(), -4);
  for (const char* text : {"010", "4.5", "", "four", "+-4", "99999999999999999999"}) {
    EXPECT_EQ(string_value(text).as_integer(), std::nullopt) << text;
  }
  EXPECT_EQ(string_value("Yes").as_bool(), true);
  EXPECT_EQ(string_value("OFF").as_bool(), false);
  EXPECT_EQ(string_value("1").as_bool(), std::nullopt);
}

TEST(Document, KnowsLines) {
  for (const char* text :
       {"\na: 1\nb:\n\nc:\n  - x", "{\n\"a\": 1\n,\"b\": null,\n\n\"c\": [\n7]}"}) {
    const Value value = parse(text).value();
    EXPECT_EQ(value["a"].line, 2);
    EXPECT_EQ(value["b"].line, 3);
    EXPECT_EQ(value.entries[2].line, 5);
    EXPECT_EQ(value["c"].items[0].line, 6);
  }
}

TEST(Document, ResolvesAnchorsAndMergeKeys) {
  const Value value = parse(R"(
one: &one {a: 1, b: 1}
two: &two {<<: *one, b: 2, c: 2}
both: {a: 0, <<: [*one, *two]}
text: {"<<": *one}
)")
                          .value();
  EXPECT_EQ(to_json(value["two"]), R"({"b":2,"c":2,"a":1})");
  EXPECT_EQ(to_json(value["both"]), R"({"a":0,"b":1,"c":2})");
  EXPECT_EQ(to_json(value["text"]), R"({"<<":{"a":1,"b":1}})");
}

TEST(Document, ReadsABareTagAsText) {
  EXPECT_EQ(read("a: !spot\nb: !exists()"), R"x({"a":"!spot","b":"!exists()"})x");
  EXPECT_EQ(read("{a: !spot, b: !x.y}"), R"({"a":"!spot","b":"!x.y"})");
}

TEST(Document, FaultsNameTheLineAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"a: 1\nb: 2\na: 3", "f:3: the key \"a\" is repeated; it is first on line 1"},
      {"{\"a\": 1,\n\"a\": 2}", "f:2: the key \"a\" is repeated"},
      {"a: 1\nb: \"open\nc: 2\n", "f:2: a quote that opens"},
      {"a: ! spot", "f:1: YAML reads an unquoted '!' as a tag"},
      {"a: &x ! spot", "f:1: YAML reads an unquoted '!' as a tag"},
      {"a: !!spot", "f:1: YAML reads an unquoted '!' as a tag"},
      {"a: !in (x)", "f:1: YAML reads an unquoted '!' as a tag"},
      {"a: !in(x,y)", "quote a value that starts with '!'"},
      {"a:\n\tb: 1", "indent with spaces"},
      {"a:\n\u00A0\u00A0b: 1", "non-breaking"},
      {"a: 1\nb:\u00A02\nc: 3", "f:2: a non-breaking space follows"},
      {"```yaml\na: 1\n```", "f:1: this is a Markdown code fence"},
      {"// note\n{\"a\": 1}", "f:1: a comment starts with '#'"},
      {"a: {{ .Values.a }}", "render it first"},
      {"a: [1, 2\nb: 3", "check the brackets"},
      {"a: *nowhere", "f:1: not valid YAML (the referenced anchor is not defined"},
      {"a: &a [*a]", "f:1: this alias is inside"},
      {"a: {<<: 1}", "f:1: '<<' needs a map"},
      {",", "f:1: a stray character"},
      {"{a: 1}, {b: 2}", "f:1: a stray character"},
      {std::string("a: 1\n\0", 6), "f:2: the control character"},
      {std::string("\xFF\xFE\x00\xD8x\x00", 6), "UTF-16"},
  };
  for (const auto& [text, error] : cases) EXPECT_THAT(read(text), HasSubstr(error)) << text;
}

TEST(Document, RefusesWhatIsPastALimit) {
  EXPECT_EQ(read("a: 12345", {.max_bytes = 7}), "f: the text is over 7 bytes long");
  EXPECT_EQ(read("[[1]]", {.max_depth = 2}), "[[1]]");
  EXPECT_THAT(read(std::string(100000, '[')), HasSubstr("nest more than 128 deep"));
  EXPECT_THAT(read("a: " + std::string(1000, '[') + std::string(1000, ']')), HasSubstr("nest"));
  EXPECT_THAT(read("a: &a [[1]]\nb: [*a]", {.max_depth = 3}), StartsWith("f:2: maps and lists"));

  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 60; ++i) {
    const std::string last = "*a" + std::to_string(i - 1);
    bomb += fmt::format("a{0}: &a{0} [{1}, {1}]\n", i, last);
  }
  EXPECT_THAT(read(bomb), HasSubstr("aliases expand to too much"));
}

TEST(Document, HandsOverListItemsOneByOne) {
  for (const char* text :
       {"items: [{n: 1}, {items: [2]}, {n: 3}]", R"({"items":[{"n":1},{"items":[2]},{"n":3}]})"}) {
    std::vector<std::string> taken;
    const auto take = [&taken](Value& item) {
      if (item["n"].is_null()) return false;
      taken.push_back(item["n"].text);
      return true;
    };
    EXPECT_EQ(read(text, {.take_item = take}), R"({"items":[{"items":[2]}]})");
    EXPECT_THAT(taken, ElementsAre("1", "3"));
  }
}

TEST(Document, HandsOverDocumentsAndItemsInOrder) {
  std::vector<int> lines;
  const auto take = [&lines](Value& value) {
    lines.push_back(value.line);
    return true;
  };
  const Options options{.take_item = take, .take_document = take};
  EXPECT_EQ(read("{\"items\": [\n1]}\n---\na: 1\n---\nitems:\n- 2", options), "");
  EXPECT_THAT(lines, ElementsAre(2, 1, 4, 7, 6));
  EXPECT_THAT(read("{\"items\": [1,\n2 3]}", options), StartsWith("f:2: not valid JSON"));
}

TEST(Spelling, FindsOnlyNearWords) {
  const std::vector<std::string_view> known{"gang", "gang-size", "assembleTimeout"};
  EXPECT_EQ(nearest_word("gangSize", known), "gang-size");
  EXPECT_EQ(nearest_word("assembly_timeout", known), "assembleTimeout");
  EXPECT_EQ(nearest_word("colour", known), std::nullopt);
}

}  // namespace
}  // namespace slicepack::document
