#include "cli/completion.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "cli/inspect_sources.h"
#include "cli/user_command.h"
#include "kube/decoding/timestamp.h"
#include "kube/decoding/workload_paths.h"
#include "kube/log.h"
#include "report/outside_view.h"

namespace slicepack {
namespace {

// Each script offers the lines before the directive, and file names if the directive is ":0".
const std::map<std::string, std::string_view> kShellScripts{{"bash", R"sh(_slicepack() {
  local lines words
  read -ra words <<<"${COMP_LINE:0:COMP_POINT}"
  [[ ${COMP_LINE:COMP_POINT-1:1} == ' ' ]] && words+=('')
  mapfile -t lines < <("${words[0]}" __complete "${words[@]:1}" 2>/dev/null)
  COMPREPLY=("${lines[@]:0:${#lines[@]}-1}")
  if [[ ${lines[-1]} == :0 ]]; then compopt -o default; fi
}
complete -F _slicepack slicepack
)sh"},
                                                            {"zsh", R"sh(_slicepack() {
  local -a lines
  lines=("${(@f)$("${words[1]}" __complete "${(@)words[2,CURRENT]}" 2>/dev/null)}")
  if [[ ${lines[-1]} == :0 ]]; then _files; else compadd -- "${(@)lines[1,-2]}"; fi
}
compdef _slicepack slicepack
)sh"}};

// What the words before the last word specify.
struct Typed {
  UserFlags flags;
  std::string open_flag;  // The flag whose value is the last word.
  Words names;
};

Typed read_typed(const CLI::App& command, const Words& words) {
  Typed typed;
  const auto set = [&](std::string_view flag, const std::string& value) {
    if (flag == "-n" || flag == "--namespace") typed.flags.ns = value;
    if (flag == "--kubeconfig") typed.flags.access.kubeconfig = value;
    if (flag == "--context") typed.flags.access.context = value;
  };
  for (const std::string& word : words) {
    if (!typed.open_flag.empty()) {
      set(std::exchange(typed.open_flag, ""), word);
    } else if (takes_next_word(command, word)) {
      typed.open_flag = word;
    } else if (!word.starts_with('-')) {
      typed.names.push_back(word);
    } else if (const size_t equals = word.find('='); equals != std::string::npos) {
      set(word.substr(0, equals), word.substr(equals + 1));
    }
  }
  return typed;
}

Words namespaces_in(Client& client) {
  Words names;
  const auto add = [&](Json item) { names.emplace_back(item["metadata"]["name"].text()); };
  return client.list("/api/v1/namespaces", kAcceptJson, add) ? names : Words();
}

Words slices_in(Client& client) {
  Words names;
  auto nodes = list_nodes(client).value_or(std::vector<Node>());
  for (const SliceStatus& slice : view_from_outside({}, std::move(nodes), {}, {}, Time()).slices) {
    names.push_back(slice.name);
  }
  return names;
}

// After "KIND/", the objects of that kind, each with that prefix.
Words workloads_in(Client& client, const std::string& ns, const std::string& partial) {
  const std::string prefix = partial.substr(0, partial.find('/') + 1);
  const auto kind = kind_called(std::string_view(prefix).substr(0, prefix.size() - 1));
  const auto pods = list_pods(client, ns).value_or(std::vector<Pod>());
  Words names;
  for (const KnownPod& pod : view_from_outside({}, {}, pods, {}, wall_clock()).pods) {
    if (kind == "Pod" || (!kind && pod.workloads.empty()))
      names.push_back(prefix + pod.status.ref.name);
    for (const WorkloadName& workload : pod.workloads) {
      if (!kind || kind == workload.kind) names.push_back(prefix + workload.name);
    }
  }
  return names;
}

// Nothing where the shell should offer file names.
std::optional<Words> candidates(const CLI::App& app, const Words& words,
                                const std::string& partial) {
  Words names;
  if (!find_command(app, words)) {
    for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
    return names;
  }
  const Words ordered = in_parser_order(app, words);
  const std::string& name = ordered.front();
  const CLI::App& command = *app.get_subcommand(name);
  const Typed typed = read_typed(command, Words(ordered.begin() + 1, ordered.end()));
  const std::string& flag = typed.open_flag;
  if (flag.empty() && partial.starts_with('-')) {
    for (const CLI::Option* option : command.get_options()) {
      for (const std::string& each : option->get_lnames()) names.push_back("--" + each);
    }
    return names;
  }
  if (flag == "-o" || flag == "--output")
    return name == "usage" ? Words{"csv", "json", "table"} : Words{"json", "table"};
  const bool wants_namespace = flag == "-n" || flag == "--namespace";
  if (!flag.empty() && !wants_namespace) return std::nullopt;
  if (!wants_namespace && !typed.names.empty()) return names;
  if (name == "completion") return Words{"bash", "zsh"};
  if (name == "simulate" || (!wants_namespace && name != "explain" && name != "drain"))
    return names;

  auto access = find_access(typed.flags.access);
  if (!access) return names;
  Client client(*std::move(access));
  if (wants_namespace) return namespaces_in(client);
  if (name == "drain") return slices_in(client);
  return workloads_in(client, typed.flags.ns.empty() ? client.access().ns : typed.flags.ns,
                      partial);
}

// The shell puts a completion on the command line unquoted, and a pod's author chooses some of the
// names that are offered.
bool is_plain_word(std::string_view word) {
  return word.find_first_not_of(
             "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._/-") ==
         std::string_view::npos;
}

}  // namespace

int print_completions(const CLI::App& app, Words words) {
  log::configure(log::Level::kError, log::Format::kText);
  const std::string partial = words.empty() ? "" : words.back();
  if (!words.empty()) words.pop_back();
  const auto found = candidates(app, words, partial);
  std::set<std::string> offered;
  for (const std::string& word : found.value_or(Words())) {
    if (word.starts_with(partial) && is_plain_word(word)) offered.insert(word);
  }
  std::string text;
  for (const std::string& word : offered) text += word + "\n";
  return print_output(text + (found ? ":4\n" : ":0\n"));
}

void add_completion_command(CLI::App& app, Action& action) {
  const auto shell = std::make_shared<std::string>();
  CLI::App* command = app.add_subcommand("completion", "Print a shell's completion script");
  command->add_option("shell", *shell, "bash or zsh")
      ->required()
      ->check(CLI::IsMember({"bash", "zsh"}));
  command->footer("  source <(slicepack completion bash)");
  command->callback([&action, shell] {
    action = [shell] { return print_output(std::string(kShellScripts.at(*shell))); };
  });
}

}  // namespace slicepack
