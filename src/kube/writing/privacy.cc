#include "kube/writing/privacy.h"

#include <algorithm>

#include "kube/decoding/workload_paths.h"
#include "model/text.h"

namespace slicepack {
namespace {

constexpr std::string_view kHiddenName = "<another namespace's>";
constexpr std::string_view kWordBreaks = " \t\n,;:()[]{}<>\"'`\\=";

// A word, and the text on either side of it.
struct WordInText {
  std::string_view before;
  std::string_view word;
  std::string_view after;
};

// The words with a slash that are known to be no name. A namespace has no dot, so the test for a
// dot covers label keys and resources such as "google.com/tpu".
bool is_other_word(const WordInText& at, std::string_view scope, std::string_view rest) {
  if (scope.contains('.') || !is_object_name(scope) || rest.empty()) return true;
  // A label or a quota with its value: "count/pods=2".
  if (at.after.starts_with('=')) return true;
  // "port 80/TCP", a URL's ":443/validate", and kube-scheduler's "0/5 nodes are available".
  const bool is_port = at.before.ends_with("port ") || at.before.ends_with(':');
  if (parse_integer(scope) && (is_port || at.after.starts_with(" nodes"))) return true;
  // The API server's `cannot create resource "pods/binding"`.
  if (at.before.ends_with("resource \"")) return true;
  // Text quoted from the pod's own annotation.
  return at.before.ends_with('"') && at.before.contains("invalid annotation ");
}

// Any other word with a slash is taken for a name, so that a new message cannot leak.
bool names_a_stranger(const WordInText& at, std::string_view ns) {
  const size_t slash = at.word.find('/');
  if (slash == std::string_view::npos) return false;
  const std::string_view scope = at.word.substr(0, slash);
  return scope != ns && !is_other_word(at, scope, at.word.substr(slash + 1));
}

}  // namespace

std::string hide_other_namespaces(std::string_view text, std::string_view ns) {
  if (!text.contains('/')) return std::string(text);
  std::string result;
  bool has_hidden = false;
  for (std::string_view rest = text; !rest.empty();) {
    // The API server's words about a pod have its bare name, and may have brackets of their own.
    if (has_hidden && rest.starts_with(" (it says: ")) {
      rest.remove_prefix(std::min(rest.rfind(')'), rest.size() - 1) + 1);
      continue;
    }
    const auto word = rest.substr(0, std::max<size_t>(rest.find_first_of(kWordBreaks), 1));
    const WordInText at{text.substr(0, text.size() - rest.size()), word, rest.substr(word.size())};
    const bool hide = names_a_stranger(at, ns);
    result += hide ? kHiddenName : word;
    has_hidden |= hide;
    rest = at.after;
  }
  return result;
}

}  // namespace slicepack
