#include "pipeline/run/stages.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <stdexcept>

namespace faceveil {
namespace {

// How far the first stage got ahead of the second while passing 1,000 items in order.
int greatest_lead(std::size_t capacity, std::size_t item_bytes) {
  Stages stages;
  Queue<int> queue(stages, capacity);
  std::atomic<int> pushed = 0;
  int popped = 0, lead = 0;
  stages.run({[&] {
                for (; pushed < 1000; ++pushed) queue.push(pushed, item_bytes);
                queue.close();
              },
              [&] {
                while (const std::optional<int> item = queue.pop()) {
                  EXPECT_EQ(*item, popped++);
                  lead = std::max(lead, pushed - popped);
                }
              }});
  EXPECT_EQ(popped, 1000);
  return lead;
}

TEST(Stages, AQueueIsBoundedByCountAndByWeight) {
  EXPECT_LE(greatest_lead(3, 0), 3);
  EXPECT_LE(greatest_lead(500, Queue<int>::kMaxBytes * 2), 1);
}

TEST(Stages, AFailureStopsTheStagesBeforeAndAfterIt) {
  Stages stages;
  Queue<int> before(stages, 1), after(stages, 1);
  const auto endless_source = [&] {
    for (;;) before.push(0);
  };
  const auto failing = [&] {
    before.pop();
    throw std::range_error("the cause");
  };
  const auto sink = [&] {
    after.pop();
    ADD_FAILURE() << "a stop was taken for the end";
  };
  EXPECT_THROW(stages.run({endless_source, failing, sink}), std::range_error);
}

}  // namespace
}  // namespace faceveil
