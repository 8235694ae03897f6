#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <span>

#include "chaos/simulation.h"
#include "model/text.h"

namespace {

constexpr unsigned kSecondsForOneSeed = 60;

// Made ready for each seed, as a signal handler may not format.
std::array<char, 64> last_words;
size_t last_words_size = 0;

void die(int signal) {
  [[maybe_unused]] const auto written = write(STDERR_FILENO, last_words.data(), last_words_size);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

struct Flags {
  int64_t first = 1;
  int64_t count = 1;
  bool trace = false;
};

std::optional<Flags> parse(std::span<char*> words) {
  Flags flags;
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string_view word = words[i];
    if (word == "--trace") {
      flags.trace = true;
      continue;
    }
    if ((word != "--seed" && word != "--count") || ++i == words.size()) return std::nullopt;
    const auto number = slicepack::parse_integer(words[i]);
    if (!number || *number < 1) return std::nullopt;
    (word == "--seed" ? flags.first : flags.count) = *number;
  }
  return flags;
}

}  // namespace

int main(int argc, char** argv) {
  const auto flags = parse({argv, static_cast<size_t>(argc)});
  if (!flags) {
    fmt::println(stderr, "usage: chaos [--seed FIRST] [--count N] [--trace]");
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  for (const int signal : {SIGSEGV, SIGABRT, SIGFPE, SIGALRM}) std::signal(signal, die);

  int failures = 0;
  std::map<std::string_view, int64_t> tally;
  for (int64_t seed = flags->first; seed - flags->first < flags->count; ++seed) {
    last_words_size =
        fmt::format_to_n(last_words.data(), last_words.size(), "seed {}: crashed or hung\n", seed)
            .size;
    alarm(kSecondsForOneSeed);
    const auto outcome = slicepack::chaos::simulate(seed, flags->trace);
    for (const auto& [name, count] : outcome.tally) tally[name] += count;
    if (outcome.violation.empty()) continue;
    ++failures;
    fmt::println("seed {}: {}", seed, outcome.violation);
  }
  if (!flags->trace) {
    for (const auto& [name, count] : tally) fmt::println("{:>12} {}", count, name);
  }
  fmt::println("{} of {} seeds failed{}", failures, flags->count,
               failures > 0 && !flags->trace ? "; see one with --seed N --trace" : "");
  return failures > 0 ? 1 : 0;
}
