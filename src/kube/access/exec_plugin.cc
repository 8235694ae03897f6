#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <system_error>

#include "kube/access/credentials.h"
#include "kube/access/descriptor.h"
#include "kube/decoding/json.h"
#include "kube/decoding/timestamp.h"
#include "kube/waiting.h"
#include "model/text.h"

namespace slicepack {
namespace {

// Long enough for a log-in through a browser.
constexpr Duration kTimeLimit = std::chrono::minutes(3);
constexpr size_t kMaxOutput = size_t{1} << 20;

std::vector<std::string> environment_for(const ExecPlugin& plugin, bool interactive) {
  auto added = plugin.environment;
  added["KUBERNETES_EXEC_INFO"] =
      fmt::format(R"({{"kind":"ExecCredential","apiVersion":{},"spec":{{"interactive":{}{}{}}}}})",
                  json_string(plugin.api_version), interactive,
                  plugin.cluster_json.empty() ? "" : R"(,"cluster":)", plugin.cluster_json);
  std::vector<std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!added.contains(text.substr(0, text.find('=')))) all.push_back(text);
  }
  for (const auto& [name, value] : added) all.push_back(fmt::format("{}={}", name, value));
  return all;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

std::expected<pid_t, std::string> spawn(const ExecPlugin& plugin, int output) {
  const bool interactive = plugin.may_use_terminal && isatty(STDIN_FILENO) == 1;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  if (!interactive) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  // `serve` blocks signals, which the child would inherit.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  auto command = plugin.command;
  auto environment = environment_for(plugin, interactive);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command[0].c_str(), &actions, &attributes,
                                 pointers_to(command).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return child;
  return std::unexpected(fmt::format("cannot be run: {}{}{}",
                                     std::generic_category().message(error),
                                     plugin.install_hint.empty() ? "" : ". ", plugin.install_hint));
}

std::expected<std::string, std::string> read_to_end(int input) {
  const auto deadline = Clock::now() + kTimeLimit;
  std::string text;
  std::array<char, 4096> buffer{};
  while (text.size() <= kMaxOutput) {
    const auto left = std::chrono::ceil<Duration>(deadline - Clock::now()).count();
    pollfd wanted{.fd = input, .events = POLLIN};
    const int ready = left > 0 ? poll(&wanted, 1, static_cast<int>(left)) : 0;
    if (ready == 0) return std::unexpected("did not finish in 3 minutes");
    if (ready < 0) continue;
    const ssize_t size = read(input, buffer.data(), buffer.size());
    if (size <= 0) return text;
    text.append(buffer.data(), size);
  }
  return std::unexpected("printed more than 1 MiB");
}

std::expected<std::string, std::string> output_of(const ExecPlugin& plugin) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::unexpected("cannot be run: no pipe");
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  const auto child = spawn(plugin, writing.get());
  writing.reset();
  if (!child) return std::unexpected(child.error());
  auto output = read_to_end(reading.get());
  if (!output) kill(*child, SIGKILL);
  int status = 0;
  waitpid(*child, &status, 0);
  if (!output || status == 0) return output;
  return std::unexpected(WIFEXITED(status) ? fmt::format("exited with {}", WEXITSTATUS(status))
                                           : fmt::format("died of signal {}", WTERMSIG(status)));
}

std::expected<Identity, std::string> read_credential(const std::string& output) {
  JsonParser parser;
  const auto root = parser.parse(output);
  if (!root) return std::unexpected("printed " + root.error());
  const Json status = (*root)["status"];
  Identity identity{.token = std::string(trim(status["token"].text())),
                    .certificate_pem = std::string(status["clientCertificateData"].text()),
                    .key_pem = std::string(status["clientKeyData"].text()),
                    .expires = parse_timestamp(status["expirationTimestamp"].text())};
  if (identity.token.empty() && identity.certificate_pem.empty()) {
    return std::unexpected("gave neither a token nor a certificate");
  }
  return identity;
}

}  // namespace

std::expected<Identity, std::string> run_exec_plugin(const ExecPlugin& plugin) {
  return output_of(plugin).and_then(read_credential).transform_error([&](const std::string& cause) {
    return fmt::format("the credential plugin {} {}", plugin.command[0], cause);
  });
}

}  // namespace slicepack
