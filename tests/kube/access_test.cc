#include "kube/access/discovery.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "kube/access/client.h"
#include "kube/access/credentials.h"

namespace slicepack {
namespace {

using testing::HasSubstr;

class AccessTest : public testing::Test {
 protected:
  AccessTest() {
    folder_ = testing::TempDir() + "slicepack-XXXXXX";
    EXPECT_NE(mkdtemp(folder_.data()), nullptr);
    for (const char* name : {"KUBECONFIG", "KUBERNETES_SERVICE_HOST", "HTTPS_PROXY", "https_proxy",
                             "NO_PROXY", "no_proxy"}) {
      unsetenv(name);
    }
    setenv("HOME", folder_.c_str(), 1);
  }
  ~AccessTest() override { std::filesystem::remove_all(folder_); }

  std::string write(const std::string& name, std::string_view text) {
    const std::filesystem::path path = folder_ + "/" + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
    return path;
  }

  std::expected<Access, std::string> with(std::string_view user, std::string_view cluster = "") {
    return find_access({.kubeconfig = write("config", fmt::format(R"(current-context: x
contexts: [{{name: x, context: {{cluster: c, user: u}}}}]
clusters: [{{name: c, cluster: {{server: "https://api.example.invalid", {}}}}}]
users: [{{name: u, user: {{{}}}}}]
)",
                                                                  cluster, user))});
  }

  Access with_plugin(std::string_view script) {
    std::filesystem::permissions(write("bin/plugin", fmt::format("#!/bin/sh\n{}\n", script)),
                                 std::filesystem::perms::owner_all);
    return with(
               "exec: {command: bin/plugin, args: [one], env: [{name: WORD, value: two}], "
               "apiVersion: client.authentication.k8s.io/v1, provideClusterInfo: true}")
        .value();
  }

  std::string folder_;
};

TEST_F(AccessTest, ReadsDataAndPathsRelativeToTheFile) {
  write("pki/ca.pem", "authority");
  const Access access = with("client-certificate-data: Y2VydA==, client-key: pki/key, as: someone",
                             "certificate-authority: pki/ca.pem")
                            .value();
  EXPECT_EQ(access.server.text(), "https://api.example.invalid:443");
  EXPECT_EQ(access.ca_pem, "authority");
  EXPECT_EQ(access.certificate.data, "cert");
  EXPECT_EQ(access.key.file, folder_ + "/pki/key");
  EXPECT_EQ(access.impersonation.at(0).second, "someone");
  EXPECT_EQ(access.ns, "default");
}

TEST_F(AccessTest, MergesTheFilesInKubeconfigAndTheFirstWins) {
  const std::string first = write("a/config", R"(
contexts: [{name: two, context: {cluster: c, user: u, namespace: team}}]
users: [{name: u, user: {tokenFile: token}}])");
  const std::string second = write("b/config", R"(
current-context: one
contexts: [{name: one, context: {cluster: c}}, {name: two, context: {cluster: other}}]
clusters: [{name: c, cluster: {server: "http://[::1]:8001/base/"}}]
users: [{name: u, user: {token: ignored}}])");
  setenv("KUBECONFIG", fmt::format("{}:{}/missing::{}", first, folder_, second).c_str(), 1);

  EXPECT_EQ(find_access({})->server.text(), "http://[::1]:8001/base");
  EXPECT_EQ(find_access({})->token.file, "");
  const Access two = find_access({.context = "two"}).value();
  EXPECT_EQ(two.ns, "team");
  EXPECT_EQ(two.token.file, folder_ + "/a/token");
  EXPECT_THAT(find_access({.context = "three"}).error(),
              HasSubstr(R"(no context named "three"; there are "two", "one")"));
}

TEST_F(AccessTest, FallsBackToTheServiceAccount) {
  EXPECT_THAT(find_access({}).error(), HasSubstr("found no kubeconfig"));
  setenv("KUBERNETES_SERVICE_HOST", "::1", 1);
  setenv("KUBERNETES_SERVICE_PORT", "6443", 1);
  setenv("SLICEPACK_SERVICE_ACCOUNT_DIR", folder_.c_str(), 1);
  EXPECT_THAT(find_access({}).error(), HasSubstr("service account is not mounted"));
  write("ca.crt", "authority");
  write("namespace", "system\n");
  const Access access = find_access({}).value();
  EXPECT_EQ(access.server.text(), "https://[::1]:6443");
  EXPECT_EQ(access.ns, "system");
  EXPECT_EQ(access.token.file, folder_ + "/token");
}

TEST_F(AccessTest, FaultsNameTheFileLineAndCause) {
  EXPECT_THAT(with("client-key-data: '%%%%'").error(),
              HasSubstr("config:4: client-key-data: is not base64"));
  EXPECT_THAT(with("auth-provider: {name: gcp}").error(), HasSubstr("config:4: auth-provider"));
  EXPECT_THAT(with("", "certificate-authority: gone").error(),
              HasSubstr("config:3: certificate-authority: cannot read"));
  EXPECT_THAT(with("", "insecure-skip-tls-verify: true, certificate-authority-data: eA==").error(),
              HasSubstr("cannot go with"));
  EXPECT_THAT(find_access({.kubeconfig = folder_ + "/gone"}).error(), HasSubstr("No such file"));
  EXPECT_THAT(Client(*with("", "certificate-authority-data: eA==")).check().error(),
              HasSubstr("certificate authority is not PEM"));
  EXPECT_THAT(Client(*with("client-key-data: eA==")).check().error(),
              HasSubstr("client certificate is missing"));
}

TEST_F(AccessTest, TakesAProxyFromTheFileOrTheEnvironment) {
  setenv("HTTPS_PROXY", "localhost:3128", 1);
  EXPECT_EQ(with("")->proxy->address.port, 3128);
  EXPECT_EQ(with("", "proxy-url: 'http://localhost:8080'")->proxy->address.port, 8080);
  setenv("NO_PROXY", "ample.invalid", 1);
  EXPECT_TRUE(with("")->proxy);
  setenv("NO_PROXY", "other, .example.invalid", 1);
  EXPECT_FALSE(with("")->proxy);
}

TEST_F(AccessTest, ATokenFileIsReadAgainOnceItsTokenIsRefused) {
  write("token", "old\n");
  const Access access = with("tokenFile: token").value();
  Credentials credentials(access);
  const auto old = credentials.current().value();
  write("token", "new\n");
  EXPECT_EQ(credentials.current().value()->token, "old");
  credentials.refused(*old);
  EXPECT_EQ(credentials.current().value()->token, "new");
}

TEST_F(AccessTest, APluginGetsItsArgumentsAndIsRunAgainOnExpiry) {
  const Access access = with_plugin(R"(cd "$HOME"; echo "$KUBERNETES_EXEC_INFO" > info
[ -e ran ] && year=2999 || year=2000; touch ran
echo '{"status":{"token":"'"$1-$WORD-$year"'","expirationTimestamp":"'$year'-01-01T00:00:00Z"}}')");
  Credentials credentials(access);
  EXPECT_EQ(credentials.current().value()->token, "one-two-2000");
  const auto lasting = credentials.current().value();
  EXPECT_EQ(lasting->token, "one-two-2999");
  EXPECT_EQ(credentials.current().value(), lasting);

  JsonParser parser;
  const Json info = parser.parse(read_whole_file(folder_ + "/info").value()).value();
  EXPECT_EQ(info["apiVersion"].text(), "client.authentication.k8s.io/v1");
  EXPECT_EQ(info["spec"]["cluster"]["server"].text(), "https://api.example.invalid:443");
}

TEST_F(AccessTest, AFailingPluginIsExplained) {
  EXPECT_THAT(run_exec_plugin(*with_plugin("exit 3").exec).error(), HasSubstr("exited with 3"));
  EXPECT_THAT(run_exec_plugin(*with_plugin("echo hi").exec).error(), HasSubstr("invalid JSON"));
  EXPECT_THAT(run_exec_plugin(*with_plugin("exec yes").exec).error(), HasSubstr("more than 1 MiB"));
  EXPECT_THAT(Client(*with("exec: {command: ./absent, installHint: Get it.}")).check().error(),
              HasSubstr("No such file or directory. Get it."));
}

TEST(Url, ReadsAddresses) {
  EXPECT_EQ(parse_address(":9090"), (Address{"", 9090}));
  EXPECT_EQ(parse_address("[::1]:80"), (Address{"::1", 80}));
  for (const char* text : {"a:", "a:0", "a:65536", "::1:80", "[::1", "[::1]80"}) {
    EXPECT_FALSE(parse_address(text)) << text;
  }
  EXPECT_FALSE(is_loopback("127.example.invalid"));
  EXPECT_EQ(with_query("/a?b=1", "c", "x=y&z/+"), "/a?b=1&c=x%3Dy%26z%2F%2B");
}

}  // namespace
}  // namespace slicepack
