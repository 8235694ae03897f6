#include "selector/selector.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <set>

#include "selector/expression.h"
#include "selector/label_index.h"

namespace slicepack {
namespace {

using testing::ElementsAre;

Selector affinity(std::vector<NodeSelectorTerm> terms, Labels node_selector = {}) {
  return Selector::of(
      Pod{.node_selector = std::move(node_selector), .node_affinity = std::move(terms)});
}

TEST(Condition, FindsExactlyTheValuesThatItLists) {
  std::mt19937 random(1);
  const auto word = [&] { return std::string(random() % 4, 'a') + std::string(random() % 3, 'b'); };
  for (int round = 0; round < 500; ++round) {
    Requirement listed{.key = "k"};
    for (size_t count = random() % 8; count > 0; --count) listed.values.push_back(word());
    const Condition packed(listed);
    const std::string asked = word();
    EXPECT_EQ(packed.lists(asked), std::ranges::contains(listed.values, asked)) << packed.text();
    const std::set unique(listed.values.begin(), listed.values.end());
    EXPECT_THAT(packed.requirement().values, testing::ElementsAreArray(unique));
  }
}

TEST(Selector, ALongOneHasAShortTextThatStillTellsItApart) {
  const auto ending_in = [](const std::string& last, bool as_terms) {
    Requirement all{.key = "k", .values = {last}};
    std::vector<Selector::Term> terms{{all}};
    for (int i = 0; i < 4000; ++i) {
      all.values.push_back(std::to_string(i));
      terms.push_back({{.key = "k", .values = {all.values.back()}}});
    }
    return as_terms ? Selector({}, terms) : Selector({all});
  };
  for (const bool as_terms : {false, true}) {
    const Selector selector = ending_in("y", as_terms);
    EXPECT_LT(selector.text().size(), 1100);
    EXPECT_EQ(selector.text(), ending_in("y", as_terms).text());
    EXPECT_NE(selector.text(), ending_in("z", as_terms).text());
    EXPECT_TRUE(selector.matches({{"k", "y"}}));
    EXPECT_FALSE(selector.matches({{"k", "z"}}));
  }
}

TEST(Selector, EveryOperator) {
  const Labels labels{{"a", "5"}, {"word", "x"}};
  const std::vector<std::pair<Requirement, bool>> cases{
      {{"a", Operator::kIn, {"4", "5"}}, true}, {{"b", Operator::kIn, {""}}, false},
      {{"a", Operator::kNotIn, {"5"}}, false},  {{"b", Operator::kNotIn, {"5"}}, true},
      {{"a", Operator::kExists}, true},         {{"a", Operator::kDoesNotExist}, false},
      {{"a", Operator::kGt, {"4"}}, true},      {{"a", Operator::kGt, {"5"}}, false},
      {{"a", Operator::kLt, {"10"}}, true},     {{"b", Operator::kLt, {"10"}}, false},
      {{"word", Operator::kLt, {"10"}}, false},
  };
  for (const auto& [requirement, expected] : cases) {
    const Selector selector = affinity({{.expressions = {requirement}}});
    EXPECT_EQ(selector.matches(labels), expected) << selector.text();
  }
}

TEST(Selector, TermsAreOredAndTheNodeSelectorIsAnded) {
  const Selector selector = affinity({{.expressions = {{"zone", Operator::kIn, {"a"}}}},
                                      {.fields = {{"metadata.name", Operator::kIn, {"n1"}}}}},
                                     {{"disk", "ssd"}});
  EXPECT_TRUE(selector.matches({{"zone", "a"}, {"disk", "ssd"}}));
  EXPECT_TRUE(selector.matches({{kNodeNameKey, "n1"}, {"disk", "ssd"}}));
  EXPECT_FALSE(selector.matches({{"metadata.name", "n1"}, {"disk", "ssd"}}));
  EXPECT_FALSE(selector.matches({{"zone", "a"}}));
}

TEST(Selector, AnEmptyTermMatchesNothing) { EXPECT_FALSE(affinity({{}}).matches({{"a", "b"}})); }

TEST(Selector, AllowedValuesNeedEveryTermToListThem) {
  const NodeSelectorTerm a{.expressions = {{"k", Operator::kIn, {"1", "2"}}}};
  const NodeSelectorTerm b{.expressions = {{"k", Operator::kIn, {"3"}}}};
  const NodeSelectorTerm other{.expressions = {{"x", Operator::kExists}}};
  EXPECT_THAT(*affinity({a, b}).allowed_values("k"), ElementsAre("1", "2", "3"));
  EXPECT_THAT(*affinity({a, b}, {{"k", "2"}}).allowed_values("k"), ElementsAre("2"));
  EXPECT_EQ(affinity({a, other}).allowed_values("k"), std::nullopt);
}

TEST(Selector, OnlyAnnotationsSeeDerivedLabels) {
  const Labels node{{stored_key("ray.io/node-id"), "n1"}};
  EXPECT_TRUE(Selector({*parse_expression("ray.io/node-id", "n1")}).matches(node));
  EXPECT_FALSE(Selector::of(Pod{.node_selector = {{"ray.io/node-id", "n1"}}}).matches(node));
}

TEST(LabelIndex, NeverHidesAMatch) {
  std::mt19937 random(1);
  const auto digit = [&](unsigned limit) { return std::to_string(random() % limit); };
  const auto term = [&] {
    Selector::Term result(1 + (random() % 2));
    for (Requirement& r : result) {
      r = {digit(4), static_cast<Operator>(random() % 6), {digit(4)}};
      if (r.op == Operator::kIn) r.values.push_back(digit(4));
    }
    return result;
  };
  LabelIndex index;
  std::vector<Labels> items(40);
  int narrowed = 0;
  for (int round = 0; round < 3000; ++round) {
    const LabelIndex::Id changed = random() % items.size();
    index.remove(changed, items[changed]);
    items[changed] = {{digit(4), digit(4)}, {digit(4), digit(4)}};
    index.add(changed, items[changed]);

    const Selector selector = round % 2 == 0 ? Selector(term()) : Selector({}, {{term(), term()}});
    const auto ids = index.narrow(selector, random() % items.size());
    if (!ids) continue;
    ++narrowed;
    for (LabelIndex::Id id = 0; id < items.size(); ++id) {
      ASSERT_TRUE(!selector.matches(items[id]) || std::ranges::binary_search(*ids, id))
          << selector.text();
    }
  }
  EXPECT_GT(narrowed, 1000);
}

}  // namespace
}  // namespace slicepack
