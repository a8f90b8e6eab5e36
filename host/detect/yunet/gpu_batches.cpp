// Groups views of one size into launches. From the host they bring only the pixels that they show.
#include <algorithm>
#include <map>
#include <tuple>

#include "host/detect/yunet/device_network.hpp"
#include "host/runtime/in_flight_queue.hpp"

namespace faceveil::host::yunet {
namespace {

using kernels::yunet::Colours;
using kernels::yunet::Plane;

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

// The views, by their places in the caller's list.
using Chosen = std::vector<std::size_t>;

std::vector<Chosen> into_batches(std::span<const View> views) {
  std::map<std::pair<int, int>, Chosen> by_size;
  for (std::size_t i = 0; i < views.size(); ++i)
    by_size[{views[i].width, views[i].height}].push_back(i);
  std::vector<Chosen> batches;
  for (const auto& [size, all] : by_size) {
    const std::size_t each = std::size_t{1} * size.first * size.second;
    for (std::span<const std::size_t> left = all; !left.empty();) {
      const std::size_t count = std::clamp<std::size_t>(kPixelsPerLaunch / each, 1, left.size());
      batches.emplace_back(left.begin(), left.begin() + static_cast<std::ptrdiff_t>(count));
      left = left.subspan(count);
    }
  }
  return batches;
}

Shape shape_of(const Chosen& batch, std::span<const View> views) {
  return {static_cast<int>(batch.size()), views[batch[0]].width, views[batch[0]].height};
}

class Findings {
 public:
  explicit Findings(std::span<const View> views) : views_(views), found_(views.size()) {}

  // Returns how many anchors the card counted, and takes them only if all had room.
  std::size_t take(const Buffer& out, const Chosen& chosen) {
    const std::size_t count = *out.as<std::uint32_t>();
    std::size_t possible = 0;
    for (const std::size_t i : chosen) possible += views_[i].width * views_[i].height / 32;
    if (count > possible) {
      throw DeviceError("it counted more anchors than there are; check the card and its driver");
    }
    if (count >= out.size() / sizeof(Anchor)) return count;
    for (const Anchor& anchor : std::span(out.as<Anchor>() + 1, count)) {
      if (static_cast<std::size_t>(anchor.view) >= chosen.size()) {
        throw DeviceError("it found a face in no picture; check the card and its driver");
      }
      found_[chosen[anchor.view]].emplace_back(anchor).view = 0;
    }
    return count;
  }

  std::vector<std::vector<Anchor>> in_order() && {
    for (std::vector<Anchor>& anchors : found_) {
      std::ranges::sort(anchors, {},
                        [](const Anchor& a) { return std::tuple(a.shift, a.row, a.column); });
    }
    return std::move(found_);
  }

 private:
  std::span<const View> views_;
  std::vector<std::vector<Anchor>> found_;
};

}  // namespace

std::vector<std::vector<Anchor>> run_on_gpus(std::span<const std::unique_ptr<DeviceNetwork>> gpus,
                                             std::size_t turn, BufferPool& pool,
                                             std::span<const View> views, float floor) {
  // A launch has room for the anchors of a dense crowd. One that finds more is done again.
  struct Launch {
    Chosen chosen;
    std::size_t capacity;
  };
  std::vector<Launch> launches;
  for (const Chosen& batch : into_batches(views)) {
    const Shape shape = shape_of(batch, views);
    launches.push_back({batch, batch.size() * (32 + shape.width * shape.height / 1024)});
  }

  Findings findings(views);
  InFlightQueue queue(gpus.size());
  while (!launches.empty()) {
    for (const Launch& launch : std::exchange(launches, {})) {
      const auto collect = [&, launch](const Buffer& out) {
        const std::size_t count = findings.take(out, launch.chosen);
        if (count > launch.capacity) launches.push_back({launch.chosen, count});
      };
      queue.add({gather(views, launch.chosen, pool),
                 pool.take((launch.capacity + 1) * sizeof(Anchor)), collect},
                [&](const InFlightQueue::Staging& pinned) {
                  return gpus[turn++ % gpus.size()]->submit(
                      shape_of(launch.chosen, views), pinned.in.span(), floor,
                      {pinned.out.as<Anchor>(), launch.capacity + 1});
                });
    }
    queue.complete_all();
  }
  return std::move(findings).in_order();
}

std::vector<std::vector<Anchor>> run_in_place(const DeviceNetwork& network, Timeline& timeline,
                                              const std::uint8_t* pixels,
                                              std::span<const View> views, float floor,
                                              std::size_t& crowd) {
  if (views.empty()) return {};
  Chosen order;
  std::vector<Shape> shapes;
  for (const Chosen& batch : into_batches(views)) {
    shapes.push_back(shape_of(batch, views));
    order.insert(order.end(), batch.begin(), batch.end());
  }
  const Buffer input =
      timeline.scheduler().pool(Contents::Public).take(views.size() * sizeof(PlacedView));
  for (auto* placed = input.as<PlacedView>(); const std::size_t i : order) {
    placed->view = views[i];
    for (int plane = 0; plane < 3; ++plane) {
      placed->offsets[plane] = std::exchange(placed->view.planes[plane].pixels, nullptr) - pixels;
    }
    ++placed;
  }

  constexpr std::size_t kLeastRoom = 128;
  Findings findings(views);
  for (bool all_had_room = false; !all_had_room;) {
    const std::size_t capacity = kLeastRoom + 2 * crowd;
    Download out(timeline.shared_from_this(), (capacity + 1) * sizeof(Anchor));
    out.start(input.size() + network.room_for(shapes), [&](StreamLease& lease, std::uint8_t* to) {
      network.queue(lease, shapes,
                    lease.input(input.as<PlacedView>(), views.size(), Contents::Public), pixels,
                    floor, {reinterpret_cast<Anchor*>(to), capacity + 1});
    });
    const std::size_t count = findings.take(out.wait(), order);
    crowd = std::max(count, crowd - (crowd + 15) / 16);
    all_had_room = count <= capacity;
  }
  return std::move(findings).in_order();
}

}  // namespace faceveil::host::yunet
