#include "simulate/output.h"

#include <fmt/format.h>

#include <unordered_map>

#include "document/value.h"
#include "model/text.h"
#include "report/terminal.h"

namespace slicepack::simulate {

std::string to_table(const Outcome& outcome) {
  if (outcome.pods.empty()) return "No pods to place.\n";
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
  return fmt::format("{}\n{}{}{} of {} placed.\n", format_table(std::move(rows)), reasons,
                     reasons.empty() ? "" : "\n", outcome.placed(),
                     count_of(std::ssize(outcome.pods), "pod"));
}

std::string to_json(const Outcome& outcome) {
  std::string json = R"({"pods": [)";
  for (const Placement& pod : outcome.pods) {
    document::Value row;
    for (const auto& [key, text] : {std::pair("namespace", &pod.ns),
                                    {"name", &pod.name},
                                    {"node", &pod.node},
                                    {"gang", &pod.gang},
                                    {"slice", &pod.slice},
                                    {"reason", &pod.reason}}) {
      row.ensure(key) = text->empty() ? document::Value{} : document::string_value(*text);
    }
    json += (&pod == &outcome.pods.front() ? "\n  " : ",\n  ") + document::to_json(row);
  }
  return json + (outcome.pods.empty() ? "]}\n" : "\n]}\n");
}

}  // namespace slicepack::simulate
