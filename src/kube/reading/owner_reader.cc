#include "kube/reading/owner_reader.h"

#include "kube/decoding/owner_state.h"
#include "kube/log.h"

namespace slicepack {
namespace {

constexpr int kOwnerReaders = 2;
// A slice may stand idle for as long as the answer takes.
constexpr Duration kOwnerPatience = std::chrono::seconds(5);

}  // namespace

OwnerReader::OwnerReader(Client& client, Inbox& inbox) : client_(client), inbox_(inbox) {
  for (int i = 0; i < kOwnerReaders; ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
}

void OwnerReader::submit(ReadOwner question) {
  {
    const std::lock_guard lock(mutex_);
    // A first question is the likeliest to free a slice.
    questions_.insert(question.repeated ? questions_.end() : questions_.begin(),
                      std::move(question));
  }
  wake_.notify_one();
}

void OwnerReader::work(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::unique_lock lock(mutex_);
    if (!wake_.wait(lock, stop, [this] { return !questions_.empty(); })) return;
    const ReadOwner question = std::move(questions_.front());
    questions_.pop_front();
    lock.unlock();
    inbox_.post([id = question.id, state = read(question, stop)](Engine& engine, Time now) {
      engine.owner_read(id, state, now);
    });
  }
}

OwnerState OwnerReader::read(const ReadOwner& question, const std::stop_token& stop) {
  const WorkloadOwner& owner = question.owner;
  const std::optional<std::string> path = owner_path(owner);
  if (!path) return OwnerState::kUnreadable;
  const ApiReply reply = client_.send({.path = *path, .patience = kOwnerPatience}, stop);
  if (reply.transient() || reply.status == 401) return OwnerState::kNoAnswer;
  JsonParser parser;
  const Json body = parser.parse(reply.body).value_or(Json());
  if (reply.ok()) {
    return body["metadata"].is_object() ? judge_owner(body, question) : OwnerState::kNoAnswer;
  }
  // A kind that is not served gets a 404 too, but one that names no object.
  if (reply.status == 404 && body["details"]["name"].text() == owner.name)
    return OwnerState::kEnded;

  const std::lock_guard lock(mutex_);
  if (warned_of_.insert(owner.kind).second) {
    log::warning("cannot read this kind of owner, so its restarts are known only by a failed pod",
                 {{"kind", owner.kind}, {"path", *path}, {"error", reply.describe()}});
  }
  return OwnerState::kUnreadable;
}

}  // namespace slicepack
