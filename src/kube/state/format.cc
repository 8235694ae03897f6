#include "kube/state/format.h"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <charconv>
#include <utility>

#include "kube/decoding/json.h"
#include "kube/state/fields.h"
#include "model/quantity.h"
#include "model/text.h"

namespace slicepack::state {
namespace {

// Thousands of these can be added up without overflow.
constexpr int64_t kLatestTime = 253'402'300'799'999;         // The end of the year 9999.
constexpr int64_t kLongestDuration = 1'000'000'000'000'000;  // The limit of parse_duration.

constexpr size_t kMaxDepth = 32;
constexpr size_t kMapEntryBytes = 64;

template <typename T>
concept Struct = std::is_aggregate_v<T>;
template <typename T>
concept Enum = std::is_enum_v<T>;

template <Struct T>
constexpr size_t kRows = std::tuple_size_v<decltype(kTable<T>)>;

template <Struct T>
const T kDefaults{};

// Only for counting members, in expressions that are never evaluated.
struct Anything {
  template <typename T>
  operator T&() const&& {
    std::unreachable();
  }
};

template <Struct T, size_t... Index>
constexpr bool has_more_members_than(std::index_sequence<Index...> /*rows*/) {
  return requires { T{(void(Index), Anything())..., {}}; };
}

template <Struct T>
void for_each_row(auto visit) {
  static_assert(has_more_members_than<T>(std::make_index_sequence<kRows<T> - 1>()) &&
                    !has_more_members_than<T>(std::make_index_sequence<kRows<T>>()),
                "each member needs one row in kube/state/fields.h");
  std::apply([&visit](const auto&... row) { (visit(row), ...); }, kTable<T>);
}

class Encoder {
 public:
  template <typename T>
  static Encoded run(const T& value) {
    Encoder encoder;
    encoder.put(value);
    return {.json = std::move(encoder.out_), .memory = encoder.memory_};
  }

 private:
  void number(int64_t value, int64_t least, int64_t most) {
    const fmt::format_int text(std::clamp(value, least, most));
    out_.append(text.data(), text.size());
  }
  void put(int value) { number(value, range_.least, range_.most); }
  void put(Time time) { number(time.time_since_epoch().count(), 0, kLatestTime); }
  void put(Duration duration) { number(duration.count(), 0, kLongestDuration); }
  void put(bool flag) { out_ += flag ? "true" : "false"; }
  void put(Key key) { fmt::format_to(std::back_inserter(out_), R"("{:x}")", key); }
  void put(std::string_view text) { append_json_string(out_, text); }
  template <Enum T>
  void put(T value) {
    put(kTable<T>.at(std::to_underlying(value)));
  }
  template <typename T>
  void put(const std::optional<T>& value) {
    put(*value);
  }

  template <typename T>
  void put(const std::vector<T>& list) {
    memory_ += list.size() * sizeof(T);
    out_ += '[';
    for (const T& item : list) {
      put(item);
      out_ += ',';
    }
    close(']');
  }

  template <typename T>
  void put(const std::map<Key, T>& map) {
    out_ += '{';
    for (const auto& [key, value] : map) {
      memory_ += kMapEntryBytes + sizeof(T);
      begin_member(key);
      put(value);
      out_ += ',';
    }
    close('}');
  }

  void put(const Resources& resources) {
    out_ += '{';
    resources.for_each([this](std::string_view name, int64_t amount) {
      if (amount < 0) return;
      memory_ += kMapEntryBytes;
      begin_member(name);
      number(amount, 1, kMaxAmount);
      out_ += ',';
    });
    close('}');
  }

  template <Struct T>
  void put(const T& record) {
    out_ += '{';
    for_each_row<T>([&](const auto& row) {
      if (record.*row.member == kDefaults<T>.*row.member) return;
      begin_member(row.name);
      range_ = row.range;
      put(record.*row.member);
      out_ += ',';
    });
    close('}');
  }

  void begin_member(auto name) {
    put(name);
    out_ += ':';
  }
  void close(char bracket) {
    if (out_.ends_with(',')) out_.pop_back();
    out_ += bracket;
  }

  std::string out_;
  size_t memory_ = 0;
  Range range_;  // Of the row that is being written.
};

class Decoder {
 public:
  static std::expected<State, std::string> run(Json json) try {
    State state;
    Decoder().get(json, state);
    return state;
  } catch (const Fault& fault) {
    return std::unexpected(fmt::format("state{}: {}", fault.path, fault.cause));
  }

 private:
  struct Fault {
    std::string cause;
    std::string path;
  };

  static int64_t number(Json json, int64_t least, int64_t most) {
    const auto value = json.integer();
    if (value && *value >= least && *value <= most) return *value;
    throw Fault{fmt::format("must be a whole number from {} to {}", least, most)};
  }
  static Key key_of(std::string_view text) {
    Key key = 0;
    const char* first = text.data();
    const auto [end, error] = std::from_chars(first, first + text.size(), key, 16);
    if (error == std::errc() && end == first + text.size()) return key;
    throw Fault{"a key must be a string of at most 16 hexadecimal digits"};
  }
  static std::vector<Json::Member> members_of(Json json) {
    if (!json.is_object()) throw Fault{"must be an object"};
    return json.members();
  }
  static Fault repeated(std::string_view name) { return {quote(name) + " is repeated"}; }

  void get(Json json, int& value) const {
    value = static_cast<int>(number(json, range_.least, range_.most));
  }
  static void get(Json json, Time& time) { time = Time(Duration(number(json, 0, kLatestTime))); }
  static void get(Json json, Duration& duration) {
    duration = Duration(number(json, 0, kLongestDuration));
  }
  static void get(Json json, Key& key) { key = key_of(json.text()); }
  static void get(Json json, bool& flag) {
    const std::string word = json.dump();
    if (word != "true" && word != "false") throw Fault{"must be true or false"};
    flag = word == "true";
  }
  static void get(Json json, std::string& text) {
    if (!json.string()) throw Fault{"must be a string"};
    text = json.text();
  }
  template <Enum T>
  static void get(Json json, T& value) {
    const auto* name = std::ranges::find(kTable<T>, json.text());
    if (name == kTable<T>.end()) throw Fault{quote(json.text()) + " is not one of its values"};
    value = static_cast<T>(name - kTable<T>.begin());
  }
  template <typename T>
  void get(Json json, std::optional<T>& value) {
    get(json, value.emplace());
  }

  template <typename T>
  void get(Json json, std::vector<T>& list) {
    if (!json.is_array()) throw Fault{"must be a list"};
    const std::vector<Json> items = json.elements();
    spend(items.size() * sizeof(T));
    list.resize(items.size());
    for (size_t i = 0; i < items.size(); ++i) get_part(i, items[i], list[i]);
  }

  template <typename T>
  void get(Json json, std::map<Key, T>& map) {
    for (const auto& [name, value] : members_of(json)) {
      spend(kMapEntryBytes + sizeof(T));
      const auto [entry, is_new] = map.try_emplace(key_of(name));
      if (!is_new) throw repeated(name);
      get(value, entry->second);
    }
  }

  void get(Json json, Resources& resources) {
    // In any other order than by name, setting many would take quadratic time.
    std::map<std::string_view, int64_t> amounts;
    for (const auto& [name, value] : members_of(json)) {
      spend(kMapEntryBytes);
      if (!amounts.emplace(name, number(value, 1, kMaxAmount)).second) throw repeated(name);
    }
    for (const auto& [name, amount] : amounts) resources.set(name, amount);
  }

  template <Struct T>
  void get(Json json, T& record) {
    std::bitset<kRows<T>> seen;
    for (const Json::Member& member : members_of(json)) {
      const auto before = seen;
      size_t index = 0;
      for_each_row<T>([&](const auto& row) {
        const size_t at = index++;
        if (row.name != member.first) return;
        if (seen[at]) throw repeated(row.name);
        seen.set(at);
        range_ = row.range;
        get_part(row.name, member.second, record.*row.member);
      });
      if (seen == before) throw Fault{quote(member.first) + " is not a field"};
    }
  }

  void get_part(auto name, Json json, auto& value) try { get(json, value); } catch (Fault& fault) {
    fault.path = fmt::format(".{}{}", name, fault.path);
    throw;
  }

  void spend(size_t bytes) {
    memory_ += bytes;
    if (memory_ > kMaxMemoryBytes) throw Fault{"has too many entries"};
  }

  size_t memory_ = 0;
  Range range_;  // Of the row that is being read.
};

}  // namespace

Encoded encode(const State& state) { return Encoder::run(state); }

std::expected<State, std::string> decode(std::string_view json) {
  if (json.size() > kMaxJsonBytes) return std::unexpected("the JSON is too large");
  JsonParser parser(kMaxDepth);
  return parser.parse(json).and_then(Decoder::run);
}

size_t json_size(const WorkloadOwner& owner) { return Encoder::run(owner).json.size(); }
size_t json_size(const Run& run) { return Encoder::run(run).json.size(); }
size_t json_size(const Group& group) { return Encoder::run(group).json.size(); }
size_t json_size(const Restart& restart) { return Encoder::run(restart).json.size(); }
size_t json_size(const Eviction& eviction) { return Encoder::run(eviction).json.size(); }
size_t json_size(const Proofs& proofs) { return Encoder::run(proofs).json.size(); }
size_t json_size(const FailedPartition& partition) { return Encoder::run(partition).json.size(); }
size_t json_size(const UsageRow& row) { return Encoder::run(row).json.size(); }
size_t json_size(const UsageDay& day) { return Encoder::run(day).json.size(); }
size_t json_size(const RecentUse& use) { return Encoder::run(use).json.size(); }
size_t json_size(const ChipsInUse& use) { return Encoder::run(use).json.size(); }
size_t json_size(const std::pair<Key, Machine>& entry) {
  return Encoder::run(std::map<Key, Machine>{entry}).json.size();
}
size_t json_size(const std::pair<Key, Time>& entry) {
  return Encoder::run(std::map<Key, Time>{entry}).json.size();
}

}  // namespace slicepack::state
