#include "cli/serve.h"

#include <malloc.h>
#include <sys/resource.h>

#include <csignal>

#include "cli/commands.h"
#include "cli/config_file.h"
#include "cli/config_follower.h"
#include "cli/serve_routes.h"
#include "cli/workload_reporter.h"
#include "extender/routes.h"
#include "kube/access/version.h"
#include "kube/log.h"
#include "kube/state/store.h"
#include "kube/writing/writer.h"

namespace slicepack {
namespace {

// For filter calls and the status page, however many bind calls are held.
constexpr int kSpareConnections = 128;
constexpr int kOtherFiles = 64;

// Raises the limit on open files, and returns how many bind calls then fit at the barrier.
int make_room_for_barrier(const ServeOptions& options) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  if (setrlimit(RLIMIT_NOFILE, &files) != 0) getrlimit(RLIMIT_NOFILE, &files);
  // A connection to the API server takes two descriptors.
  const int others = kBindsBesideBarrier + kSpareConnections + kMetricsConnections + kOtherFiles +
                     (2 * options.api_connections);
  const auto usable = std::min<rlim_t>(files.rlim_cur, options.max_barrier + others);
  return static_cast<int>(usable) - others;
}

int fail(int code, std::string_view error) {
  log::error("cannot start", {{"error", error}});
  return code;
}

// Threads inherit the signal mask, so call this before starting any thread.
sigset_t block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

state::Location state_location(const ServeOptions& options, const Config& config,
                               const Access& access) {
  const auto& lease = options.watch.lease;
  return options.state.value_or(state::Location{.ns = lease ? lease->ns : access.ns,
                                                .name = config.scheduler_name + "-state"});
}

int run(const ServeOptions& options, const Config& config, const std::string& config_text,
        Client& client, Metrics& metrics) {
  const sigset_t signals = block_signals();
  Inbox inbox;
  ClusterWatch watch(client, inbox,
                     {options.watch.lease, options.watch.stale_after, config.form_slices});
  Writer writer(client, inbox, options.api_connections);
  const state::Location location = state_location(options, config, client.access());
  state::Store store(
      client, inbox,
      {.location = location,
       .longest_pause = options.watch.stale_after,
       .report = [&metrics](const state::Health& health) { metrics.set_state_health(health); }});
  Runtime runtime(
      config, inbox,
      {.standing = [&watch] { return watch.standing(); },
       .submit = [&writer](Write write,
                           TermPtr term) { writer.submit(std::move(write), std::move(term)); },
       .recall_state = std::bind_front(&state::Store::recall, &store),
       .save_state = std::bind_front(&state::Store::save, &store)},
      metrics);
  const std::jthread reporter([&](const std::stop_token& stop) {
    report_to_workloads({client, inbox, watch, writer, runtime}, config, stop);
  });
  const std::jthread reloader =
      follow_config(options.config_file, config_text, config, inbox, metrics);
  std::jthread version_check;
  if (const auto ours = options.kube_scheduler_minor) {
    version_check = follow_server_version(
        client, [&metrics, ours](int minor) { metrics.set_version_skew(minor - *ours); });
  }

  std::vector<Route> routes = extender_routes(runtime, metrics);
  std::ranges::move(status_routes(runtime), std::back_inserter(routes));
  routes.push_back(usage_route(runtime, client, location));
  const size_t connections = config.barrier_capacity + kBindsBesideBarrier + kSpareConnections;
  const auto extender = HttpServer::start(
      {.address = options.listen, .max_connections = connections, .refuse_browsers = true},
      std::move(routes));
  if (!extender) return fail(kExitFailure, extender.error());
  const auto probes = HttpServer::start({.address = options.metrics_listen,
                                         .max_connections = kMetricsConnections,
                                         .defer_accept = true},
                                        probe_routes(runtime, metrics));
  if (!probes) return fail(kExitFailure, probes.error());
  log::info("serving", {{"version", SLICEPACK_VERSION},
                        {"api_server", client.access().server.text()},
                        {"port", (*extender)->port()},
                        {"metrics_port", (*probes)->port()},
                        {"barrier_capacity", config.barrier_capacity}});
  if (!is_loopback(options.listen.host)) {
    log::warning("--listen is not on loopback, and the extender has no authentication");
  }

  int received = 0;
  while (sigwait(&signals, &received) == 0 && received == SIGHUP)
    log::info("SIGHUP is not needed: the configuration file is read whenever it changes");
  // The alarm ends the process in time, whatever hangs from here on, such as a credential plugin.
  // PID 1 of a container ignores a signal that has no handler.
  std::signal(SIGALRM, [](int /*signal*/) { std::_Exit(kExitFailure); });
  alarm(options.shutdown_grace.count() + 8);
  const size_t unfinished = runtime.finish(options.shutdown_grace);
  log::write(unfinished > 0 ? log::Level::kWarning : log::Level::kInfo, "stopped",
             {{"signal", received}, {"unfinished_bindings", unfinished}});
  return 0;
}

}  // namespace

int serve(const ServeOptions& options) {
#ifdef M_ARENA_MAX
  // glibc would keep eight heaps for each of the machine's cores, and the threads of the bind calls
  // at a barrier would use them all.
  mallopt(M_ARENA_MAX, 4);
#endif
  const auto text = options.config_file.empty() ? "" : read_config_text(options.config_file);
  if (!text) return fail(kExitBadInput, text.error());
  auto config = parse_config(*text, options.config_file);
  if (!config) return fail(kExitBadInput, config.error());
  if (!options.config_file.empty() && is_blank_document(*text))
    log::warning("the configuration file is empty, so the defaults apply, with no teams");
  config->watches_owners = true;
  config->reads_holdups = true;
  config->stores_state = true;
  config->steps_per_quantum = kStepsPerQuantum;
  config->barrier_capacity = make_room_for_barrier(options);
  if (config->barrier_capacity < 1) {
    return fail(kExitFailure, "the limit on open files (ulimit -Hn) is too low");
  }
  auto access = find_access(options.access);
  if (!access) return fail(kExitBadInput, access.error());
  if (access->skip_verification) log::warning("the API server's certificate is not verified");

  Metrics metrics(*config, SLICEPACK_VERSION);
  Client client(*std::move(access),
                [&metrics](ApiVerb verb, int status) { metrics.api_request(verb, status); });
  if (const auto usable = client.check(); !usable) return fail(kExitBadInput, usable.error());
  return run(options, *config, *text, client, metrics);
}

}  // namespace slicepack
