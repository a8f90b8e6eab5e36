// Stages that run side by side, joined by bounded queues.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <initializer_list>
#include <mutex>
#include <optional>
#include <stop_token>
#include <utility>

namespace faceveil {

class Stages {
 public:
  // Thrown by a queue, to end a stage because another has failed.
  struct Stopped {};

  // Runs each on a thread of its own until all have ended, and then throws the first failure.
  void run(std::initializer_list<std::function<void()>> stages);

  std::stop_token stop_token() const { return stop_.get_token(); }

 private:
  std::stop_source stop_;
};

// From one stage to the next.
template <class T>
class Queue {
 public:
  // Past this weight a queue takes no more items, however few it holds.
  static constexpr std::size_t kMaxBytes = std::size_t{32} << 20;

  Queue(std::stop_token stop, std::size_t capacity) : stop_(std::move(stop)), capacity_(capacity) {}
  Queue(const Stages& stages, std::size_t capacity) : Queue(stages.stop_token(), capacity) {}

  // Waits for room.
  void push(T item, std::size_t bytes = 0) {
    std::unique_lock lock(mutex_);
    wait(lock, [&] { return items_.size() < capacity_ && bytes_ < kMaxBytes; });
    items_.emplace_back(std::move(item), bytes);
    bytes_ += bytes;
    changed_.notify_all();
  }

  // No more items will come.
  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }

  // Waits for an item. Returns nothing once the queue is closed and empty.
  std::optional<T> pop() {
    std::unique_lock lock(mutex_);
    wait(lock, [&] { return !items_.empty() || closed_; });
    if (items_.empty()) return std::nullopt;
    std::optional<T> item(std::move(items_.front().first));
    bytes_ -= items_.front().second;
    items_.pop_front();
    changed_.notify_all();
    return item;
  }

 private:
  template <class Predicate>
  void wait(std::unique_lock<std::mutex>& lock, Predicate ready) {
    changed_.wait(lock, stop_, ready);
    if (stop_.stop_requested()) throw Stages::Stopped();
  }

  std::stop_token stop_;
  std::size_t capacity_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::pair<T, std::size_t>> items_;
  std::size_t bytes_ = 0;
  bool closed_ = false;
};

}  // namespace faceveil
