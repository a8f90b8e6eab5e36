// Gathering, masking and pasting on every back end, against the layouts as their names define them.
#include "tests/support/backends.hpp"

#include <random>

#include "host/picture/surface.hpp"

namespace faceveil::test {
namespace {

namespace picture = host::picture;
using enum PixelLayout;

// With junk between its rows, and none after the last.
struct Padded {
  Padded(PixelLayout layout, std::uint32_t width, std::uint32_t height, unsigned seed)
      : bytes(Surface::packed(layout, width, height, nullptr, 10).bytes()),
        surface(Surface::packed(layout, width, height, bytes.data(), 10)) {
    const std::size_t last = surface.plane_count() - 1;
    bytes.resize(bytes.size() - surface.strides[last] + surface.row_bytes(last));
    bytes.shrink_to_fit();
    surface = Surface::packed(layout, width, height, bytes.data(), 10);
    std::mt19937 random(seed);
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      bytes[i] = random() & (layout == I420Deep && i % 2 == 1 ? 3 : 255);
    }
  }

  std::uint8_t* at(int component, std::size_t x, std::size_t y) const {
    const bool paired = component > 0 && (surface.layout == Nv12 || surface.layout == P010);
    const std::size_t plane = paired ? 1 : component, sample = paired ? 2 * x + component - 1 : x;
    return surface.planes[plane] + y * surface.strides[plane] +
           sample * (picture::is_deep(surface.layout) ? 2 : 1);
  }
  int get(int component, std::size_t x, std::size_t y) const {
    const std::uint8_t* sample = at(component, x, y);
    if (!picture::is_deep(surface.layout)) return *sample;
    return (sample[0] + 256 * sample[1]) / (surface.layout == P010 ? 64 : 1);
  }
  void set(int component, std::size_t x, std::size_t y, int value) const {
    if (surface.layout == P010) value *= 64;
    at(component, x, y)[0] = value % 256;
    if (picture::is_deep(surface.layout)) at(component, x, y)[1] = value / 256;
  }

  std::vector<std::uint8_t> bytes;
  Surface surface;
};

template <class Visit>
void each_sample(Rect rect, Visit visit) {
  for (int component = 0; component < 3; ++component) {
    const std::size_t side = component == 0 ? 1 : 2;
    for (std::size_t y = rect.y / side; y * side < rect.y + rect.height; ++y) {
      for (std::size_t x = rect.x / side; x * side < rect.x + rect.width; ++x)
        visit(component, x, y);
    }
  }
}

class PictureKernels : public EveryBackend {
 protected:
  bool on_card() { return GetParam() == "cuda"; }
  kernels::InstructionSet cpu() { return engine().impl().cpu; }

  // Calls work(timeline, surface) on a copy of all the picture's bytes, and brings them back.
  template <class Work>
  void with_copy_on_card(Padded& held, Work work) {
    host::Scheduler& scheduler = engine().impl().scheduler;
    const auto timeline = std::make_shared<host::Timeline>(scheduler, *scheduler.devices().front());
    const host::Timeline::Block memory = timeline->take(held.bytes.size());
    const auto [layout, width, height, planes, strides] = held.surface;
    host::cuda::upload(memory.get(), held.bytes.data(), held.bytes.size(), timeline->stream());
    work(*timeline, Surface::packed(layout, width, height, memory.get(), 10));
    host::cuda::download(held.bytes.data(), memory.get(), held.bytes.size(), timeline->stream());
    host::cuda::synchronize(timeline->stream());
  }

  // Each side of a vector's and of a warp's width, to the picture's odd corner.
  static constexpr std::uint32_t kWidth = 135, kHeight = 9;
  const std::vector<Rect> rects = {{0, 0, 2, 2},   {2, 0, 16, 4},  {4, 2, 34, 2}, {20, 4, 64, 2},
                                   {66, 0, 66, 4}, {2, 6, 133, 3}, {134, 0, 1, 2}};
};
ON_EVERY_BACKEND(PictureKernels);

TEST_P(PictureKernels, RectanglesAreGatheredAndPasted) {
  for (const auto& [from, to] : {std::pair(Nv12, I420),
                                 {I420, Nv12},
                                 {I420, I420},
                                 {P010, I420Deep},
                                 {I420Deep, P010},
                                 {P010, I420},
                                 {I420Deep, I420}}) {
    Padded source(from, kWidth, kHeight, 1), target(to, kWidth, kHeight, 2);
    const Padded expected(to, kWidth, kHeight, 2);
    for (const Rect& rect : rects) {
      each_sample(rect,
                  [&, narrows = picture::is_deep(from) && !picture::is_deep(to)](auto... place) {
                    const int value = source.get(place...);
                    expected.set(place..., narrows ? std::min((value + 2) / 4, 255) : value);
                  });
      if (on_card()) continue;
      picture::convert(cpu(), picture::part(source.surface, rect),
                       picture::part(target.surface, rect));
    }
    if (on_card()) {
      with_copy_on_card(target, [&](host::Timeline& timeline, const Surface& there) {
        picture::paste(timeline, cpu(), source.surface, there, rects);
      });
      Padded gathered(to, kWidth, kHeight, 2);
      with_copy_on_card(source, [&](host::Timeline& timeline, const Surface& there) {
        picture::Gathering(timeline, there, rects).deliver(cpu(), gathered.surface);
      });
      EXPECT_TRUE(gathered.bytes == expected.bytes);
    }
    EXPECT_TRUE(target.bytes == expected.bytes) << int(from) << " to " << int(to);
  }
}

TEST_P(PictureKernels, RectanglesAreMasked) {
  std::vector<Rect> many = rects;  // more than one launch takes
  for (std::uint32_t x = 0; x < 120; x += 2) many.push_back({x, 4, 2, 2});
  for (const PixelLayout layout : {I420, Nv12, I420Deep, P010}) {
    const bool full_range = layout == Nv12;
    Padded target(layout, kWidth, kHeight, 1);
    const Padded expected(layout, kWidth, kHeight, 1);
    for (const Rect& rect : many) {
      each_sample(rect, [&](int component, auto... place) {
        const int level = component > 0 ? 128 : full_range ? 0 : 16;
        expected.set(component, place..., level * (picture::is_deep(layout) ? 4 : 1));
      });
      if (!on_card()) picture::blacken(cpu(), target.surface, rect, full_range);
    }
    if (on_card()) {
      with_copy_on_card(target, [&](host::Timeline& timeline, const Surface& there) {
        picture::blacken(timeline, there, many, full_range);
      });
    }
    EXPECT_TRUE(target.bytes == expected.bytes) << int(layout);
  }
}

}  // namespace
}  // namespace faceveil::test
