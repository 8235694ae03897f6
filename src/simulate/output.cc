#include "simulate/output.h"

#include <fmt/format.h>

#include <initializer_list>
#include <unordered_map>
#include <utility>

#include "document/value.h"
#include "model/text.h"
#include "report/terminal.h"

namespace slicepack::simulate {
namespace {

std::string evictions_table(const Outcome& outcome) {
  if (!outcome.evictions || outcome.evictions->empty()) return "";
  std::vector<Row> rows{{"NAMESPACE", "EVICTED POD", "GANG", "CAUSE"}};
  for (const Eviction& pod : *outcome.evictions)
    rows.push_back({pod.ns, pod.name, pod.gang, pod.cause});
  return format_table(std::move(rows)) + "\n";
}

// An empty text is null.
std::string json_object(
    std::initializer_list<std::pair<std::string_view, std::string_view>> fields) {
  document::Value row;
  for (const auto& [key, text] : fields) {
    row.ensure(key) = text.empty() ? document::Value{} : document::string_value(text);
  }
  return document::to_json(row);
}

std::string json_of(const Placement& pod) {
  return json_object({{"namespace", pod.ns},
                      {"name", pod.name},
                      {"node", pod.node},
                      {"gang", pod.gang},
                      {"slice", pod.slice},
                      {"reason", pod.reason},
                      {"notModelled", pod.unmodelled}});
}

std::string json_of(const Eviction& pod) {
  return json_object(
      {{"namespace", pod.ns}, {"name", pod.name}, {"gang", pod.gang}, {"cause", pod.cause}});
}

template <typename Item>
std::string json_lines(const std::vector<Item>& items) {
  std::string json = "[";
  for (const Item& item : items) json += (json.size() == 1 ? "\n  " : ",\n  ") + json_of(item);
  return json + (items.empty() ? "]" : "\n]");
}

}  // namespace

std::string to_table(const Outcome& outcome) {
  if (outcome.pods.empty()) return evictions_table(outcome) + "No pods to place.\n";
  std::vector<Row> rows{{"NAMESPACE", "POD", "NODE", "GANG", "SLICE", "STATUS"}};
  // Reasons are long, and a gang's members share one, so rows refer to them by number.
  std::unordered_map<std::string_view, size_t> numbers;
  std::string reasons;
  for (const Placement& pod : outcome.pods) {
    std::string status = "placed";
    if (pod.node.empty()) {
      const auto [entry, added] = numbers.emplace(pod.reason, numbers.size() + 1);
      if (added) reasons += fmt::format("[{}] {}\n", entry->second, printable(pod.reason));
      status = fmt::format("pending [{}]", entry->second);
    }
    rows.push_back({pod.ns, pod.name, pod.node, pod.gang, pod.slice, std::move(status)});
  }
  const std::string evicted =
      outcome.evictions ? fmt::format(", {} evicted", outcome.evictions->size()) : "";
  return fmt::format("{}\n{}{}{}{} of {} placed{}.\n", format_table(std::move(rows)), reasons,
                     reasons.empty() ? "" : "\n", evictions_table(outcome), outcome.placed(),
                     count_of(std::ssize(outcome.pods), "pod"), evicted);
}

std::string to_json(const Outcome& outcome) {
  std::string json = R"({"pods": )" + json_lines(outcome.pods);
  if (outcome.evictions) json += R"(, "evictions": )" + json_lines(*outcome.evictions);
  return json + "}\n";
}

}  // namespace slicepack::simulate
