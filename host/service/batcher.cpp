#include "host/service/batcher.hpp"

#include <algorithm>

namespace faceveil::service {
namespace {

CallError too_late() {
  return {Code::DEADLINE_EXCEEDED, "the key server did not answer before the deadline"};
}

}  // namespace

Batcher::Batcher(std::size_t item_bytes, std::size_t max_batch_bytes, int lanes, Ask ask)
    : item_bytes_(item_bytes), max_batch_bytes_(max_batch_bytes), ask_(std::move(ask)) {
  for (int lane = 0; lane < lanes; ++lane) {
    lanes_.emplace_back([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        if (std::vector<Job> jobs = gather(stop); !jobs.empty()) answer(jobs);
      }
    });
  }
}

std::string Batcher::submit(std::string items, Deadline deadline) {
  std::future<std::string> answers;
  {
    const std::lock_guard lock(mutex_);
    // While the lanes hang, the jobs of callers who gave up must not pile up.
    std::erase_if(queue_, [now = Clock::now()](Job& job) {
      if (job.deadline <= now) job.answers.set_exception(std::make_exception_ptr(too_late()));
      return job.deadline <= now;
    });
    answers = queue_.emplace_back(Job{std::move(items), deadline}).answers.get_future();
  }
  arrived_.notify_one();
  if (answers.wait_until(deadline) != std::future_status::ready) throw too_late();
  return answers.get();
}

std::size_t Batcher::waiting() const {
  const std::lock_guard lock(mutex_);
  return queue_.size();
}

std::vector<Batcher::Job> Batcher::gather(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  arrived_.wait(lock, stop, [this] { return !queue_.empty(); });
  std::vector<Job> jobs;
  for (std::size_t bytes = 0; !queue_.empty(); queue_.pop_front()) {
    bytes += queue_.front().items.size();
    if (bytes > max_batch_bytes_ && !jobs.empty()) break;
    jobs.push_back(std::move(queue_.front()));
  }
  return jobs;
}

void Batcher::answer(std::vector<Job>& jobs) const {
  std::vector<std::string> shares;
  try {
    // The latest deadline holds, or one hasty caller would fail the others.
    Deadline deadline;
    std::vector<std::size_t> ends;
    std::string batch;
    for (Job& job : jobs) {
      deadline = std::max(deadline, job.deadline);
      batch = batch.empty() ? std::move(job.items) : std::move(batch) + job.items;
      ends.push_back(batch.size() / item_bytes_);
    }
    const std::string answers = ask_(std::move(batch), deadline);
    if (answers.size() != ends.back()) {
      throw CallError(Code::INTERNAL, "the key server gave the wrong number of decisions");
    }
    for (std::size_t start = 0; const std::size_t end : ends) {
      shares.push_back(answers.substr(start, end - start));
      start = end;
    }
  } catch (...) {
    for (Job& job : jobs) job.answers.set_exception(std::current_exception());
    return;
  }
  for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i].answers.set_value(std::move(shares[i]));
}

}  // namespace faceveil::service
