#include "targets.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>
#include <set>
#include <stdexcept>
#include <string>

#include "cli/config_file.h"
#include "document/parse.h"
#include "extender/wire.h"
#include "kube/decoding/decode.h"
#include "kube/decoding/json.h"
#include "kube/decoding/protobuf.h"
#include "kube/reading/watch_frames.h"
#include "kube/state/format.h"
#include "kube/state/packing.h"
#include "model/quantity.h"
#include "model/text.h"
#include "report/status_json.h"
#include "report/status_text.h"
#include "report/usage_report.h"
#include "selector/device_selector.h"
#include "selector/expression.h"
#include "simulate/driver.h"
#include "simulate/manifests.h"
#include "simulate/output.h"
#include "workload/classifier.h"

namespace slicepack::fuzz {
namespace {

void require(bool condition, const char* promise) {
  if (!condition) throw std::logic_error(promise);
}

void require_json(std::string_view text) {
  require(JsonParser().parse(text).has_value(), "what we write is JSON");
}

std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator) {
  const size_t at = std::min(text.find(separator), text.size());
  return {text.substr(0, at), text.substr(std::min(at + 1, text.size()))};
}

void classify(const Pod& pod) {
  static Classifier shared;
  const auto intent = shared.classify(pod);
  const auto fresh = Classifier().classify(pod);
  require(intent.has_value() == fresh.has_value(), "the result depends on the pod alone");
  if (!intent) return require(!intent.error().fault.empty(), "a mistake has a reason");
  require(!intent->demand.options.empty(), "a pod has an option");
  require(intent->demand == fresh->demand, "the demand depends on the pod alone");
  if (!intent->gang) return;
  const Membership& gang = *intent->gang;
  require(!gang.workload_id.empty() && !gang.workload_id.contains('#'), "the family can be stored");
  require(gang.size >= (gang.companion ? 0 : 1) && gang.size <= kMaxGangSize,
          "the size is in range");
  require(!gang.rank || (*gang.rank >= 0 && *gang.rank < gang.size), "the rank is in the gang");
  require(gang.part.value_or(0) >= 0, "the part is not negative");
  require(!gang.bundles || (gang.rank && std::ssize(*gang.bundles) == gang.size),
          "a bundle a rank");
  require(!gang.set || (gang.set->size > 1 && gang.set->size <= kMaxGangSetSize),
          "a set has gangs");
}

void quantities(std::string_view input) {
  for (const std::string_view resource : {kCpu, kMemory}) {
    const auto amount = parse_amount(resource, input);
    if (!amount) continue;
    require(*amount >= 0 && *amount <= kMaxAmount, "an amount is in range");
    require(parse_amount(resource, format_amount(resource, *amount)) == *amount, "it reads back");
  }
}

// KEY=EXPRESSION
void selectors(std::string_view input) {
  const auto [key, expression] = cut(input, '=');
  const auto requirement = parse_expression(key, expression);
  if (!requirement) return require(!requirement.error().contains('\n'), "a reason is one line");
  for (const std::string& value : requirement->values) {
    require(!label_value_fault(value), "values are label values");
    require(holds(*requirement, value) != holds(*requirement, std::nullopt), "a value matters");
  }
  if (trim(expression).empty() || trim(expression).starts_with('!')) return;
  const auto opposite = parse_expression(key, "!" + std::string(expression));
  require(opposite && holds(*opposite, "a") != holds(*requirement, "a"), "'!' negates");
}

void device_selectors(std::string_view input) {
  const auto selector = compile_device_selector(input);
  if (!selector) return;
  Device card{"eth1"};
  card.attributes.set("dra.net/ifName", static_cast<char>(Device::kString) + card.name);
  const auto opposite = compile_device_selector("!(" + std::string(input) + ")");
  require(!opposite || !(*selector)("dra.net", card) || !(*opposite)("dra.net", card),
          "no device matches an expression and its negation");
}

// Entries split by '|': "@KEY=VALUE" is an annotation, "+" a label, "?" a node selector,
// "^KIND=NAME" the controller, and "*=N" the chips.
void annotations(std::string_view input) {
  Pod pod{.ref = {"default", "p-1", "uid"}};
  for (const auto piece : std::views::split(input, '|')) {
    const std::string_view entry(piece);
    if (entry.empty()) continue;
    const auto [key, value] = cut(entry.substr(1), '=');
    if (entry[0] == '@') pod.annotations.set(key, value);
    if (entry[0] == '+') pod.labels.set(key, value);
    if (entry[0] == '?') pod.node_selector.set(key, value);
    if (entry[0] == '^') pod.controller = {std::string(key), std::string(value), "owner"};
    if (entry[0] == '*') pod.requests.set(kTpu, parse_amount(kTpu, value).value_or(0));
  }
  classify(pod);
}

void watch(std::string_view input) {
  const auto frames_of = [input](size_t step) {
    WatchFrames frames(1024);
    std::vector<std::string> lines;
    for (size_t at = 0; at < input.size(); at += step) {
      frames.feed(input.substr(at, step), [&lines](std::string_view line) {
        lines.emplace_back(line);
        return true;
      });
    }
    return lines;
  };
  const std::vector<std::string> lines = frames_of(input.size());
  require(frames_of(1) == lines && frames_of(61) == lines, "chunks do not change the frames");
  JsonParser parser;
  for (const std::string& line : lines) {
    const auto json = protobuf::event_to_json(line);
    if (json) require_json(*json);
    const auto event = parser.parse(json.value_or(line));
    if (!event) continue;
    if (const auto pod = decode_pod((*event)["object"])) classify(*pod);
    std::ignore = decode_node((*event)["object"]);
    std::ignore = decode_budget((*event)["object"]);
  }
  const auto json = protobuf::object_to_json(input);
  if (json) require_json(*json);
  std::string body = json.value_or(std::string(input));
  if (const auto page = split_list(body)) {
    for (const std::string_view item : page->items) std::ignore = decode_pod(item);
  }
}

void requests(std::string_view input) {
  const auto first = [](size_t count) {
    std::vector<size_t> indexes(count);
    std::iota(indexes.begin(), indexes.end(), 0);
    return indexes;
  };
  if (const auto offer = wire::parse_offer(input)) {
    classify(offer->pod);
    FilterResult result{.allowed = first(offer->nodes.size())};
    if (!result.allowed.empty()) {
      result.rejected.push_back({.node = result.allowed.back(), .text = offer->pod.ref.name});
      result.allowed.pop_back();
    }
    require_json(wire::filter_reply(*offer, result));
    require_json(wire::prioritize_reply(*offer, std::vector<int>(offer->nodes.size())));
  } else {
    require_json(wire::error_reply(offer.error()));
  }
  if (const auto preemption = wire::parse_preemption(input)) {
    require_json(wire::preempt_reply(*preemption, first(preemption->candidates.size())));
  }
  if (const auto bind = wire::parse_bind(input))
    require(!bind->node.empty(), "a bind names a node");
}

// All the way through the engine.
void manifests(std::string_view input) {
  simulate::Manifests reader;
  if (const auto done = reader.read(input, "input"); !done) {
    return require(done.error().starts_with("input:"), "an error names the file");
  }
  auto scenario = std::move(reader).finish({.pods = 40});
  if (!scenario) return;
  std::set<std::string> nodes;
  for (const Node& node : scenario->nodes) nodes.insert(node.name);
  const simulate::Outcome outcome = simulate::run(std::move(*scenario), Config{});
  for (const simulate::Placement& pod : outcome.pods) {
    require(pod.node.empty() ? !pod.reason.empty() : nodes.contains(pod.node),
            "placed or told why");
  }
  require_json(to_json(outcome));
  require(to_table(outcome).ends_with('\n'), "the table is whole");
}

void configuration(std::string_view input) {
  if (const auto value = document::parse(input, {.max_alias_bytes = 1 << 20})) {
    require_json(to_json(*value));
  }
  const auto config = parse_config(input, "input");
  if (!config) return require(config.error().starts_with("input:"), "an error names the file");
  require(config->assemble_timeout > Duration(), "the timeout is positive");
  require(config->scoring.avoidance_weight >= 0 && config->scoring.fit_weight >= 0,
          "weights count");
}

// As JSON, and as the bytes that are stored.
void stored_state(std::string_view input) {
  for (const auto& state : {state::decode(input), state::unpack(input)}) {
    if (!state) {
      require(!state.error().empty(), "damage has a reason");
      continue;
    }
    require(state::decode(state::encode(*state).json) == *state, "it reads back");
    constexpr size_t kLimit = 200;
    const state::Packed packed = state::pack(*state, kLimit);
    require(packed.bytes.size() <= kLimit, "what is stored is within its limit");
    const auto kept = state::unpack(packed.bytes);
    require(kept && (*kept == *state) == (packed.dropped == 0), "a loss is counted");
  }
}

// What the commands read from a server, or from an event that any tenant can write.
void reports(std::string_view input) {
  if (const auto report = parse_tenant_report(input)) {
    require(parse_tenant_report(to_json(*report)).has_value(), "a tenant's report reads back");
    const std::string text =
        usage_text(report->usage) + teams_text(report->teams) + shapes_text(report->shapes);
    require(!text.contains('\x1b'), "a table is safe to print");
  }
  if (const auto view = parse_gangs(input)) require_json(gangs_json(*view));
  if (const auto view = parse_slices(input)) require_json(slices_json(*view));
  if (const auto usage = parse_usage_report(input)) require_json(to_json(*usage));
}

}  // namespace

std::span<const Target> targets() {
  static constexpr std::array kTargets{
      Target{"quantities", quantities},       Target{"selectors", selectors},
      Target{"annotations", annotations},     Target{"watch", watch},
      Target{"requests", requests},           Target{"manifests", manifests},
      Target{"configuration", configuration}, Target{"state", stored_state},
      Target{"devices", device_selectors},    Target{"reports", reports}};
  return kTargets;
}

}  // namespace slicepack::fuzz
