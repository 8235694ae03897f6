#include "kube/access/kubeconfig.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <vector>

#include "document/parse.h"
#include "kube/decoding/base64.h"
#include "kube/decoding/json.h"
#include "model/text.h"

namespace slicepack {
namespace {

using document::Value;

// Thrown and caught within this file.
struct Fault {
  std::string text;
};

template <typename T>
T value_or_fault(std::expected<T, std::string> result, const std::string& where) {
  if (!result) throw Fault{where + result.error()};
  return *std::move(result);
}

struct File {
  std::string path;
  Value root;
};

// The body of one named cluster, user or context.
struct Section {
  const File& file;
  const Value& body;

  // "FILE:LINE: KEY: "
  [[nodiscard]] std::string at(std::string_view key) const {
    const int line = body.find(key) != nullptr ? body[key].line : body.line;
    return document::Error{.line = line, .cause = fmt::format("{}: ", key)}.in(file.path);
  }
  [[nodiscard]] std::string text(std::string_view key) const {
    if (body[key].is_list() || body[key].is_map()) throw Fault{at(key) + "must be a single value"};
    return body[key].text;
  }
  [[nodiscard]] const std::vector<Value>& list(std::string_view key) const {
    if (!body[key].is_list() && !body[key].is_null()) throw Fault{at(key) + "must be a list"};
    return body[key].items;
  }
  [[nodiscard]] bool flag(std::string_view key) const {
    if (body[key].is_null()) return false;
    const auto value = body[key].as_bool();
    if (!value) throw Fault{at(key) + "must be true or false"};
    return *value;
  }
  [[nodiscard]] std::string path(std::string_view key) const {
    const std::string name = text(key);
    if (name.empty()) return "";
    return std::filesystem::absolute(std::filesystem::path(file.path).parent_path() / name);
  }
  // From KEY-data, or else the file that KEY names.
  [[nodiscard]] Secret pem(const std::string& key) const {
    const std::string data_key = key + "-data";
    if (text(data_key).empty()) return {.file = path(key)};
    return {.data = value_or_fault(from_base64(text(data_key)), at(data_key))};
  }
};

Section find_section(const std::vector<File>& files, const std::string& kind,
                     const std::string& name) {
  std::vector<std::string> known;
  for (const File& file : files) {
    const Section top{file, file.root};
    for (const Value& entry : top.list(kind + "s")) {
      if (entry["name"].text == name) return {file, entry[kind]};
      known.push_back(quote(entry["name"].text));
    }
  }
  throw Fault{fmt::format("{}: there is no {} named {}{}{}", files.front().path, kind, quote(name),
                          known.empty() ? "" : "; there are ", fmt::join(known, ", "))};
}

void read_cluster(const Section& cluster, Access& access) {
  access.server = value_or_fault(parse_url(cluster.text("server")), cluster.at("server"));
  if (const std::string proxy = cluster.text("proxy-url"); !proxy.empty()) {
    access.proxy = value_or_fault(parse_proxy(proxy), cluster.at("proxy-url"));
  }
  const Secret ca = cluster.pem("certificate-authority");
  access.ca_pem = ca.file.empty() ? ca.data
                                  : value_or_fault(read_whole_file(ca.file),
                                                   cluster.at("certificate-authority"));
  if (!ca.file.empty() && access.ca_pem.empty()) {
    throw Fault{cluster.at("certificate-authority") + ca.file + " is empty"};
  }
  access.server_name = cluster.text("tls-server-name");
  access.skip_verification = cluster.flag("insecure-skip-tls-verify");
  if (access.skip_verification && !access.ca_pem.empty()) {
    throw Fault{cluster.at("insecure-skip-tls-verify") + "cannot go with a certificate authority"};
  }
}

ExecPlugin read_exec(const Section& exec, const Access& access) {
  const std::string command = exec.text("command");
  if (command.empty()) throw Fault{exec.at("command") + "is missing"};
  ExecPlugin plugin{.api_version = exec.text("apiVersion"),
                    .command = {command.contains('/') ? exec.path("command") : command},
                    .install_hint = exec.text("installHint"),
                    .may_use_terminal = exec.text("interactiveMode") != "Never"};
  for (const Value& argument : exec.list("args")) plugin.command.push_back(argument.text);
  for (const Value& entry : exec.list("env")) {
    plugin.environment[entry["name"].text] = entry["value"].text;
  }
  if (exec.flag("provideClusterInfo")) {
    plugin.cluster_json =
        fmt::format(R"({{"server":{},"tls-server-name":{},"insecure-skip-tls-verify":{},)"
                    R"("certificate-authority-data":"{}"}})",
                    json_string(access.server.text()), json_string(access.server_name),
                    access.skip_verification, to_base64(access.ca_pem));
  }
  return plugin;
}

void read_user(const Section& user, Access& access) {
  for (const std::string_view key : {"auth-provider", "username"}) {
    if (!user.body[key].is_null()) {
      throw Fault{user.at(key) + "is not supported; use a token, a certificate or an exec plugin"};
    }
  }
  access.token = {.data = user.text("token"), .file = user.path("tokenFile")};
  access.certificate = user.pem("client-certificate");
  access.key = user.pem("client-key");
  if (!user.body["exec"].is_null()) access.exec = read_exec({user.file, user.body["exec"]}, access);

  auto& headers = access.impersonation;
  if (!user.text("as").empty()) headers.emplace_back("Impersonate-User", user.text("as"));
  if (!user.text("as-uid").empty()) headers.emplace_back("Impersonate-Uid", user.text("as-uid"));
  for (const Value& group : user.list("as-groups")) {
    headers.emplace_back("Impersonate-Group", group.text);
  }
  for (const auto& extra : user.body["as-user-extra"].entries) {
    for (const Value& item : extra.value.items) {
      headers.emplace_back("Impersonate-Extra-" + url_escape(extra.key), item.text);
    }
  }
}

File load(const std::string& path) {
  auto root = document::parse(value_or_fault(read_whole_file(path), ""));
  if (!root) throw Fault{root.error().in(path)};
  if (!root->is_map() && !root->is_null()) throw Fault{path + ": this is not a kubeconfig"};
  return {.path = path, .root = *std::move(root)};
}

}  // namespace

std::expected<Access, std::string> read_kubeconfig(std::span<const std::string> paths,
                                                   const std::string& context) try {
  std::vector<File> files;
  std::string name = context;
  for (const std::string& path : paths) {
    const File& file = files.emplace_back(load(path));
    if (name.empty()) name = Section{file, file.root}.text("current-context");
  }
  if (name.empty()) throw Fault{paths.front() + ": no current-context is set; pass --context"};

  const Section chosen = find_section(files, "context", name);
  Access access;
  read_cluster(find_section(files, "cluster", chosen.text("cluster")), access);
  if (const std::string user = chosen.text("user"); !user.empty()) {
    read_user(find_section(files, "user", user), access);
  }
  if (const std::string ns = chosen.text("namespace"); !ns.empty()) access.ns = ns;
  return access;
} catch (const Fault& fault) {
  return std::unexpected(fault.text);
}

std::expected<Url, std::string> parse_proxy(std::string_view text) {
  auto url = parse_url(text.contains("://") ? std::string(text) : fmt::format("http://{}", text));
  if (url && url->tls) return std::unexpected("only http:// proxies are supported");
  return url;
}

}  // namespace slicepack
