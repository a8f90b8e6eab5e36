// Gathers views of one size into launches, with only the pixels that they show.
#include <algorithm>
#include <map>
#include <tuple>

#include "host/detect/yunet/device_network.hpp"
#include "host/runtime/in_flight_queue.hpp"

namespace faceveil::host::yunet {
namespace {

using kernels::yunet::Colours;
using kernels::yunet::Plane;
using kernels::yunet::cuda::PlacedView;

constexpr std::size_t kPixelsPerLaunch = 2'500'000;  // a 1080p frame

// The bytes of a plane that a view reads.
struct Window {
  Window(const View& view, int index) {
    const Plane& plane = view.planes[index];
    if (view.colours == Colours::Bgr) {
      if (index == 0) width = 3 * view.width, height = view.height;
      return;
    }
    const int x = (view.width >> (index > 0 ? 1 : 0)) - 1,
              y = (view.height >> (index > 0 ? 1 : 0)) - 1;
    const auto range = [](std::initializer_list<int> corners, int size, int& first, int& count) {
      first = std::clamp(std::min(corners) >> 16, 0, size);
      count = std::clamp((std::max(corners) >> 16) + 2, first, size) - first;
    };
    range({plane.x_at(0, 0), plane.x_at(x, 0), plane.x_at(0, y), plane.x_at(x, y)}, plane.width,
          left, width);
    range({plane.y_at(0, 0), plane.y_at(x, 0), plane.y_at(0, y), plane.y_at(x, y)}, plane.height,
          top, height);
    if (plane.wraps) left = 0, width = plane.width;
  }

  std::size_t bytes() const { return std::size_t{1} * width * height; }

  int left = 0, top = 0, width = 0, height = 0;
};

Buffer gather(std::span<const View> views, std::span<const std::size_t> chosen, BufferPool& pool) {
  std::size_t bytes = chosen.size() * sizeof(PlacedView);
  for (const std::size_t i : chosen) {
    for (int plane = 0; plane < 3; ++plane) bytes += Window(views[i], plane).bytes();
  }
  Buffer input = pool.take(bytes);
  auto* placed = input.as<PlacedView>();
  std::uint8_t* const pixels = input.data() + chosen.size() * sizeof(PlacedView);
  for (std::uint8_t* next = pixels; const std::size_t i : chosen) {
    placed->view = views[i];
    for (int index = 0; index < 3; ++index) {
      const Window window(views[i], index);
      Plane& plane = placed->view.planes[index];
      placed->offsets[index] =
          (next - pixels) - std::int64_t{window.top} * window.width - window.left;
      for (std::ptrdiff_t y = window.top; y < window.top + window.height; ++y) {
        next = std::copy_n(plane.pixels + y * plane.stride + window.left, window.width, next);
      }
      plane.pixels = nullptr;
      plane.stride = window.width;
    }
    ++placed;
  }
  return input;
}

}  // namespace

std::vector<std::vector<Anchor>> run_on_gpus(std::span<const std::unique_ptr<DeviceNetwork>> gpus,
                                             std::size_t turn, BufferPool& pool,
                                             std::span<const View> views, float floor) {
  std::map<std::pair<int, int>, std::vector<std::size_t>> by_size;
  for (std::size_t i = 0; i < views.size(); ++i)
    by_size[{views[i].width, views[i].height}].push_back(i);

  // A launch has room for the anchors of a dense crowd. One that finds more is done again.
  struct Launch {
    std::span<const std::size_t> chosen;
    std::size_t capacity;
  };
  std::vector<Launch> launches;
  for (const auto& [size, all] : by_size) {
    const std::size_t each = std::size_t{1} * size.first * size.second;
    for (std::span<const std::size_t> left = all; !left.empty();) {
      const std::size_t count = std::clamp<std::size_t>(kPixelsPerLaunch / each, 1, left.size());
      launches.push_back({left.first(count), count * (32 + each / 1024)});
      left = left.subspan(count);
    }
  }

  std::vector<std::vector<Anchor>> found(views.size());
  InFlightQueue queue(gpus.size());
  while (!launches.empty()) {
    for (const Launch& launch : std::exchange(launches, {})) {
      const auto collect = [&, launch](const Buffer& out) {
        const std::size_t count = *out.as<std::uint32_t>();
        if (count > launch.chosen.size() * views[launch.chosen[0]].width *
                        views[launch.chosen[0]].height / 32) {
          throw DeviceError(
              "it counted more anchors than there are; check the card and its driver");
        }
        if (count > launch.capacity) return launches.push_back({launch.chosen, count});
        for (const Anchor& anchor : std::span(out.as<Anchor>() + 1, count)) {
          if (static_cast<std::size_t>(anchor.view) >= launch.chosen.size()) {
            throw DeviceError("it found a face in no picture; check the card and its driver");
          }
          found[launch.chosen[anchor.view]].emplace_back(anchor).view = 0;
        }
      };
      const View& first = views[launch.chosen.front()];
      queue.add({gather(views, launch.chosen, pool),
                 pool.take((launch.capacity + 1) * sizeof(Anchor)), collect},
                [&](const InFlightQueue::Staging& pinned) {
                  return gpus[turn++ % gpus.size()]->submit(
                      {static_cast<int>(launch.chosen.size()), first.width, first.height},
                      pinned.in.span(), floor, {pinned.out.as<Anchor>(), launch.capacity + 1});
                });
    }
    queue.complete_all();
  }
  for (std::vector<Anchor>& anchors : found) {
    std::ranges::sort(anchors, {},
                      [](const Anchor& a) { return std::tuple(a.shift, a.row, a.column); });
  }
  return found;
}

}  // namespace faceveil::host::yunet
