// Rows that were enrolled one at a time, or by an earlier release, were never compared with each
// other. So before a gallery first accepts a probe, it tries that probe on a cohort of other ids.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string_view>

#include "faceveil/gallery_store.hpp"

namespace faceveil::host {

// Threads may share it.
class Cohort {
 public:
  // Who is meant, for require_strangers.
  static constexpr std::string_view kWhose = "the enrolled faces";

  Cohort(const GalleryStore& store, std::size_t most) : store_(store), most_(most) {}

  bool has_passed() const { return passed_ == most_; }

  // Hands enrolled ids other than `accepted` to `check`, unless it has passed as many before.
  void check(std::string_view accepted,
             const std::function<void(std::span<const std::string> others)>& check);

 private:
  const GalleryStore& store_;
  std::size_t most_;
  std::atomic<std::size_t> passed_ = 0;
};

// The same gallery, which refuses rows that do not fit its calibration. It must give scores, and
// `store` must have its file open.
std::unique_ptr<Gallery> with_fit_checks(std::unique_ptr<Gallery> gallery,
                                         std::unique_ptr<GalleryStore> store);

}  // namespace faceveil::host
