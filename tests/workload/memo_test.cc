#include "workload/memo.h"

#include <gmock/gmock.h>

#include <semaphore>
#include <thread>

#include "workload/annotation_values.h"

namespace slicepack::workload {
namespace {

int fallback_parses = 0;

TEST(Memo, ParsesFallbacksAgainOnlyOnceNoSelectorHasThem) {
  Memo<Fallbacks> memo([](std::string_view text) {
    ++fallback_parses;
    return pack_fallbacks(text);
  });
  const auto parses_after_others = [&](std::string_view text) {
    for (int i = 0; i < 1000; ++i) EXPECT_TRUE(memo.get("[{other: v" + std::to_string(i) + "}]"));
    fallback_parses = 0;
    EXPECT_TRUE(memo.get(text));
    return fallback_parses;
  };
  const std::string_view text = "[{a: &list 'in(x,y)'}, {b: *list}]";
  Selector kept = Selector().with(memo.get(text).value()->at(1));
  EXPECT_EQ(kept.text(), "b in (x,y)");
  EXPECT_EQ(kept.conditions().at(0).sharers(), 3);
  EXPECT_EQ(parses_after_others(text), 0);
  kept = {};
  EXPECT_EQ(parses_after_others(text), 1);
}

TEST(Memo, DoesNotParseAFaultyTextAgainWhileItIsKept) {
  Memo<Fallbacks> memo([](std::string_view text) {
    ++fallback_parses;
    return pack_fallbacks(text);
  });
  const auto kept = memo.keep("[{a: ");
  for (int i = 0; i < 1000; ++i) EXPECT_TRUE(memo.get("[{other: v" + std::to_string(i) + "}]"));
  fallback_parses = 0;
  EXPECT_FALSE(memo.get("[{a: "));
  EXPECT_EQ(fallback_parses, 0);
}

TEST(Memo, AnswersOneThreadWhileItParsesForAnother) {
  static std::binary_semaphore begun(0);
  static std::binary_semaphore may_end(0);
  Memo<Fallbacks> memo([](std::string_view text) {
    if (text.contains("slow")) {
      begun.release();
      may_end.acquire();
    }
    return pack_fallbacks(text);
  });
  const std::jthread other([&memo] { EXPECT_TRUE(memo.get("[{disk: slow}]")); });
  begun.acquire();
  EXPECT_TRUE(memo.get("[{disk: fast}]"));
  may_end.release();
}

}  // namespace
}  // namespace slicepack::workload
