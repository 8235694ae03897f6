// Replays a full fleet through the engine, beside two baselines. docs/performance.md describes the
// workload.

#include <fmt/format.h>

#include <fstream>
#include <map>
#include <span>
#include <thread>

#include "bench/hardware_report.h"
#include "bench/history.h"
#include "bench/replay_report.h"
#include "model/text.h"

namespace slicepack::bench {
namespace {

constexpr std::string_view kUsage =
    "usage: replay_bench [--json] [--trace FILE] [--seeds 5] [--first-seed 1] [--days 7]\n"
    "                    [--load PERCENT] [--priorities 0|1] [--declared 0|1] [--teams 0|1]\n"
    "                    [--starvation-timeout MINUTES] [--preemption 0|1] [--baselines 0|1]\n"
    "                    [--failing-hardware 0|1]\n";

struct Flags {
  bool json = false;
  std::string trace;
  std::map<std::string_view, int64_t> numbers{{"--seeds", 5},           {"--days", 7},
                                              {"--first-seed", 1},      {"--load", 110},
                                              {"--priorities", 1},      {"--declared", 0},
                                              {"--teams", 0},           {"--preemption", 1},
                                              {"--baselines", 1},       {"--starvation-timeout", 5},
                                              {"--failing-hardware", 0}};
};

std::optional<Flags> parse_flags(std::span<char*> arguments) {
  Flags flags;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view flag = arguments[i];
    if (flag == "--json") {
      flags.json = true;
      continue;
    }
    const std::string_view value = ++i < arguments.size() ? arguments[i] : "";
    if (flag == "--trace" && !value.empty()) {
      flags.trace = value;
    } else if (flags.numbers.contains(flag) && parse_integer(value) >= (flag == "--load" ? 1 : 0)) {
      flags.numbers[flag] = *parse_integer(value);
    } else {
      fmt::print(stderr, "cannot use {}\n{}", quote(flag), kUsage);
      return std::nullopt;
    }
  }
  return flags;
}

int run(Flags flags) {
  std::expected<std::vector<PastJob>, std::string> history;
  if (!flags.trace.empty()) {
    std::ifstream file(flags.trace);
    history = file ? read_history(file) : std::unexpected("it cannot be opened");
  }
  if (!history) {
    fmt::println(stderr, "{}: {}", quote(flags.trace), history.error());
    return 2;
  }

  auto& numbers = flags.numbers;
  const Config config{.starvation_timeout = std::chrono::minutes(numbers["--starvation-timeout"]),
                      .preemption = numbers["--preemption"] != 0};
  TraceOptions options{.seed = static_cast<uint64_t>(numbers["--first-seed"]),
                       .load = static_cast<double>(numbers["--load"]) / 100,
                       .priorities = numbers["--priorities"] != 0,
                       .declared = numbers["--declared"] != 0,
                       .teams = numbers["--teams"] != 0,
                       .measured = std::chrono::days(std::max<int64_t>(numbers["--days"], 1))};
  if (numbers["--failing-hardware"] != 0) {
    compare_on_failing_hardware(options,
                                static_cast<int>(std::max<int64_t>(numbers["--seeds"], 1)));
    return 0;
  }
  std::vector<Week> weeks(std::max<int64_t>(numbers["--seeds"], 1));
  for (Week& week : weeks) {
    week.trace = history->empty() ? make_trace(options) : make_trace(options, *history);
    ++options.seed;
    week.outcomes.resize(numbers["--baselines"] != 0 ? 3 : 1);
    std::vector<std::jthread> threads;
    threads.reserve(week.outcomes.size());
    for (size_t p = 0; p < week.outcomes.size(); ++p) {
      threads.emplace_back(
          [&, p] { week.outcomes[p] = replay(week.trace, static_cast<Policy>(p), config); });
    }
  }

  if (flags.json) {
    print_json(weeks);
    return 0;
  }
  const Trace& trace = weeks[0].trace;
  fmt::print("  {} chips, demand about {}% of supply, {} of {} after a day's warm-up\n\n",
             trace.nodes.size() * kChipsPerHost, numbers["--load"],
             count_of(std::ssize(weeks), "seed"),
             count_of((trace.end - trace.warm_up) / std::chrono::days(1), "day"));
  print_tables(weeks);
  return 0;
}

}  // namespace
}  // namespace slicepack::bench

int main(int argc, char** argv) {
  const auto flags = slicepack::bench::parse_flags(std::span(argv, argv + argc).subspan(1));
  return flags ? slicepack::bench::run(*flags) : 2;
}
