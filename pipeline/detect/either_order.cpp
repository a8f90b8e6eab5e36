#include "pipeline/detect/either_order.hpp"

#include <algorithm>
#include <utility>

namespace faceveil {
namespace {

class EitherOrderSearch : public FaceSearch {
 public:
  explicit EitherOrderSearch(std::unique_ptr<FaceSearch> search) : search_(std::move(search)) {}

  bool mistakes_hands() const override { return search_->mistakes_hands(); }
  void start_shot() override { search_->start_shot(); }
  Pace pace() const override { return search_->pace(); }

  std::vector<Detection> detect_full(const Scene& scene, std::span<const int> parts) override {
    return in_both(scene, [&](const Scene& one) { return search_->detect_full(one, parts); });
  }

  std::vector<Detection> detect_roi(const Scene& scene, std::span<const Hint> hints) override {
    return in_both(scene, [&](const Scene& one) { return search_->detect_roi(one, hints); });
  }

 private:
  template <class Find>
  static std::vector<Detection> in_both(const Scene& scene, Find find) {
    std::vector<Detection> found = find(scene);
    if (const Scene* other = scene.swapped())
      std::ranges::copy(find(*other), std::back_inserter(found));
    return found;
  }

  std::unique_ptr<FaceSearch> search_;
};

}  // namespace

std::unique_ptr<FaceSearch> in_either_order(std::unique_ptr<FaceSearch> search) {
  return std::make_unique<EitherOrderSearch>(std::move(search));
}

}  // namespace faceveil
