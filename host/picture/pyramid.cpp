#include "host/picture/pyramid.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/picture/cuda.hpp"

namespace faceveil::host::picture {
namespace {

using kernels::picture::Copy;
namespace on_card = kernels::picture::cuda;

constexpr int kLevels = 14;  // enough to bring the largest side down to 1

}  // namespace

Pyramid::Pyramid(Timeline& timeline, int width, int height)
    : timeline_(&timeline),
      width_(width),
      height_(height),
      memory_(timeline.take(level(0, kLevels).offset)) {}

Pyramid::Pyramid(Timeline& timeline, const Surface& surface)
    : Pyramid(timeline, static_cast<int>(surface.width), static_cast<int>(surface.height)) {
  convert(timeline, surface,
          Surface::packed(PixelLayout::I420, surface.width, surface.height, memory_.get()));
}

Pyramid::Level Pyramid::level(int plane, int level) const {
  Level found{};
  for (int index = 0; index <= 3 * level + plane; ++index) {
    const int spare = index % 3 > 0 ? 1 : 0;
    found = {found.offset + std::ptrdiff_t{found.width} * found.height,
             (width_ + spare) >> spare >> index / 3, (height_ + spare) >> spare >> index / 3};
  }
  return found;
}

void Pyramid::build(int last) {
  if (last <= built_) return;
  timeline_->queue(0, [&](StreamLease& lease) {
    for (; built_ < last; ++built_) {
      std::array<Copy, 3> halvings;
      for (int plane = 0; plane < 3; ++plane) {
        const Level from = level(plane, built_), to = level(plane, built_ + 1);
        halvings[plane] = {{from.offset, from.width}, {to.offset, to.width}, to.width, to.height};
      }
      lease.launch(on_card::halve, std::span<const Copy>(halvings), memory_.get());
    }
  });
}

Pyramid Pyramid::enhanced(const Enhancement& enhancement) const {
  Pyramid better(*timeline_, width_, height_);
  Buffer pinned = timeline_->scheduler().pool(Contents::Public).take(sizeof enhancement.tones);
  std::memcpy(pinned.data(), &enhancement.tones, pinned.size());
  const std::size_t samples = std::size_t{1} * width_ * height_;
  const Timeline::Point done =
      timeline_->queue(2 * samples + pinned.size(), [&](StreamLease& lease) {
        const std::uint8_t* tones = lease.input(pinned.data(), pinned.size(), Contents::Public);
        auto* sums = lease.take<std::uint16_t>(samples, Contents::Secret);
        for (int plane = 0; plane < 3; ++plane) {
          const auto [offset, width, height] = level(plane, 0);
          lease.launch(on_card::enhance, Copy{{offset, width}, {offset, width}, width, height},
                       enhancement.smoothing, tones + (plane == 0 ? 0 : 256), memory(), sums,
                       better.memory_.get());
        }
      });
  timeline_->keep_until(done, std::move(pinned));
  return better;
}

Download Pyramid::fetch(std::span<const Window> windows, bool survey) {
  std::ptrdiff_t bytes = survey ? SurveyPoint::kCount * sizeof(SurveyPoint) : 0;
  std::vector<Copy> copies;
  int highest = 0;
  for (const auto& [plane, index, rect] : windows) {
    const Level from = level(plane, index);
    const int width = static_cast<int>(rect.width), height = static_cast<int>(rect.height);
    copies.push_back({{from.offset + std::ptrdiff_t{rect.y} * from.width + rect.x, from.width},
                      {bytes, width},
                      width,
                      height});
    bytes += std::ptrdiff_t{width} * height;
    highest = std::max(highest, index);
  }
  build(highest);
  Download download(timeline_->shared_from_this(), bytes);
  download.start(0, [&](StreamLease& lease, std::uint8_t* to) {
    if (survey) {
      lease.launch(on_card::survey, memory(), width_, width_, height_,
                   reinterpret_cast<SurveyPoint*>(to));
    }
    lease.launch(on_card::copy, std::span<const Copy>(copies), memory(), to);
  });
  return download;
}

}  // namespace faceveil::host::picture
