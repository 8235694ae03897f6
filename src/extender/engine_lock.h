#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

namespace slicepack {

// The engine's mutex. Scheduling locks it in the ordinary way. Threads that only report on the
// engine lock it through a Reader: they go one at a time in order of arrival, and after all
// scheduling that waits.
class EngineLock {
 public:
  class Reader {
   public:
    explicit Reader(EngineLock& lock);
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    ~Reader();

    // Whether anyone waits for the lock.
    [[nodiscard]] bool is_in_the_way() const;
    // Unlocks, and returns with the lock once those who waited have had it.
    void give_way();

   private:
    void acquire();
    void release();

    EngineLock& lock_;
  };

  void lock();
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
  std::atomic<int> schedulers_waiting_ = 0;
  std::atomic<uint32_t> next_ticket_ = 0;  // Readers take tickets in order of arrival.
  std::atomic<uint32_t> ticket_served_ = 0;
};

}  // namespace slicepack
