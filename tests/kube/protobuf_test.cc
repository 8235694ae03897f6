// The files in data/ are replies of kube-apiserver 1.34.3. Where a name has two, they are the same
// list in both encodings, and its objects use every field that we decode.

#include "kube/decoding/protobuf.h"

#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "kube/decoding/decode.h"
#include "kube/reading/watch_frames.h"

namespace slicepack::protobuf {
namespace {

using namespace std::string_view_literals;
using testing::ElementsAre;

std::string reply(const std::string& name) {
  std::ostringstream bytes;
  bytes << std::ifstream("tests/kube/data/" + name, std::ios::binary).rdbuf();
  return bytes.str();
}

std::vector<std::string> items_of(std::string json) {
  const ListPage page = split_list(json).value();
  return {page.items.begin(), page.items.end()};
}

// The binding names every field, so a new one cannot be left out of the comparison.
auto comparable(const Pod& pod) {
  const auto& [ref, created, labels, annotations, environment, controller, scheduler, requests,
               node_selector, node_affinity, tolerations, rules, priority, may_preempt, claims,
               claims_are_read, tpu_source, gated, permanent, deadline, grace, node, nominated,
               phase, terminating, grace_ends, started, unscheduled, message, marked,
               marked_message, fault] = pod;
  const Controller owner = controller.value_or(Controller());
  return std::tuple(ref, created, labels, annotations, environment, grace_ends, owner.api_version,
                    owner.kind, owner.name, owner.uid, scheduler, requests, node_selector,
                    node_affinity, rules, tolerations, priority, may_preempt, claims,
                    claims_are_read, tpu_source, gated, permanent, deadline, grace, node, nominated,
                    phase, terminating, started, unscheduled, message, marked, marked_message,
                    fault);
}

TEST(Protobuf, GivesTheSamePodsAsJson) {
  const auto ours = items_of(object_to_json(reply("pods.pb")).value());
  const auto theirs = items_of(reply("pods.json"));
  ASSERT_EQ(ours.size(), 3);
  for (size_t i = 0; i < ours.size(); ++i) {
    EXPECT_TRUE(comparable(decode_pod(ours[i]).value()) ==
                comparable(decode_pod(theirs[i]).value()))
        << ours[i];
  }
  EXPECT_EQ(decode_pod(ours[2]).value().priority, -7);
  EXPECT_FALSE(ours[2].contains("example.com/note"));
}

std::string field(unsigned number, const std::string& bytes) {
  const unsigned tag = number << 3U | 2U;
  const std::string head =
      tag < 128 ? std::string{static_cast<char>(tag)}
                : std::string{static_cast<char>(tag | 128U), static_cast<char>(tag >> 7U)};
  return head + static_cast<char>(bytes.size()) + bytes;
}

TEST(Protobuf, AnUnknownFieldOfAPodsSpecMakesItUnmodelled) {
  const auto why = [](const std::string& spec) {
    const std::string pod = field(1, field(1, "p")) + field(2, spec);
    const std::string json =
        object_to_json(std::string("k8s\0"sv) + field(1, field(2, "Pod")) + field(2, pod)).value();
    return decode_pod(json).value().rules->unmodelled.value_or(Unmodelled()).text;
  };
  const std::string container = field(2, field(1, "main"));
  EXPECT_EQ(why(container + field(6, "ClusterFirst") + field(1, field(2, field(28, "")))), "");
  EXPECT_EQ(why(container + field(99, "")), R"(it has the unknown field "spec.#99")");
  EXPECT_EQ(why(field(2, field(77, "x"))), R"(it has the unknown field "spec.containers.#77")");
  EXPECT_EQ(why(field(1, field(1, "v") + field(2, field(31, "")))),
            R"(it has a volume of the type "#31")");
  EXPECT_EQ(why(field(43, "")), "it is in one of Kubernetes' own scheduling groups");
}

TEST(Protobuf, GivesTheSameNodesAsJson) {
  const auto ours = items_of(object_to_json(reply("nodes.pb")).value());
  const auto theirs = items_of(reply("nodes.json"));
  ASSERT_EQ(ours.size(), 2);
  for (size_t i = 0; i < ours.size(); ++i) {
    EXPECT_TRUE(decode_node(ours[i]).value() == decode_node(theirs[i]).value()) << ours[i];
  }
}

TEST(Protobuf, KeepsAListsVersionAndContinuation) {
  std::string json = object_to_json(reply("page.pb")).value();
  const ListPage page = split_list(json).value();
  EXPECT_EQ(page.resource_version, "126986");
  EXPECT_THAT(page.next, testing::StartsWith("eyJ2"));
  EXPECT_THAT(items_of(object_to_json(reply("empty.pb")).value()), testing::IsEmpty());
}

TEST(Protobuf, SaysWhatAFailureWas) {
  JsonParser parser;
  const Json status = parser.parse(object_to_json(reply("missing.pb")).value()).value();
  EXPECT_EQ(status["message"].text(), R"(pods "absent" not found)");
  EXPECT_EQ(status["details"]["name"].text(), "absent");
  EXPECT_EQ(status["details"]["kind"].text(), "pods");

  const std::string event = event_to_json(reply("too_large.pb").substr(4)).value();
  EXPECT_EQ(parser.parse(event).value()["type"].text(), "ERROR");
  EXPECT_EQ(parser.parse(event).value()["object"]["code"].integer(), 504);
  EXPECT_THAT(event, testing::HasSubstr("ResourceVersionTooLarge"));
}

TEST(Protobuf, OneBadItemSpoilsNoOther) {
  std::string bytes = reply("nodes.pb");
  // The first node's name claims to be longer than the node.
  bytes.replace(bytes.find("\x0a\x02n1"), 3, "\x0a\xff\x7f");
  const auto items = items_of(object_to_json(bytes).value());
  ASSERT_EQ(items.size(), 2);
  EXPECT_EQ(items[0], "null");
  EXPECT_EQ(decode_node(items[1]).value().name, "n2");
}

TEST(Protobuf, AReplyThatIsCutShortIsNoShorterList) {
  const std::string bytes = reply("nodes.pb");
  // The last four bytes are two empty fields of the envelope.
  for (size_t size = 0; size < bytes.size() - 4; ++size) {
    EXPECT_FALSE(object_to_json(bytes.substr(0, size))) << size;
  }
  EXPECT_FALSE(object_to_json(reply("nodes.json")));
}

TEST(Protobuf, FramesAreTheSameHoweverTheBytesAreCut) {
  const auto stream = "\0\0\0\3a\nb\0\0\0\0\0\0\0\6larger\0\0\0\2 c\0\0\0\2d"sv;
  for (size_t step = 1; step <= stream.size(); ++step) {
    WatchFrames frames(5);
    std::vector<std::string> found;
    for (size_t at = 0; at < stream.size(); at += step) {
      frames.feed(stream.substr(at, step), [&](std::string_view frame) {
        found.emplace_back(frame);
        return true;
      });
    }
    EXPECT_THAT(found, ElementsAre("a\nb", " c")) << step;
    EXPECT_EQ(frames.oversized(), 1) << step;
  }
}

}  // namespace
}  // namespace slicepack::protobuf
