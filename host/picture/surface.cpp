#include "host/picture/surface.hpp"

#include "kernels/picture/cuda.hpp"
#include "kernels/picture/reference.hpp"

namespace faceveil {

Surface Surface::packed(PixelLayout layout, std::uint32_t width, std::uint32_t height,
                        std::uint8_t* memory, std::size_t alignment) {
  Surface surface{layout, width, height};
  for (std::size_t plane = 0; plane < surface.plane_count(); ++plane) {
    surface.planes[plane] = memory == nullptr ? nullptr : memory + surface.bytes();
    surface.strides[plane] = (surface.row_bytes(plane) + alignment - 1) / alignment * alignment;
  }
  return surface;
}

std::size_t Surface::plane_count() const {
  return host::picture::is_rgb(layout) ? 1 : layout == host::picture::planar(layout) ? 3 : 2;
}

std::size_t Surface::rows(std::size_t plane) const {
  return plane == 0 ? height : (height + 1) / 2;
}

std::size_t Surface::row_bytes(std::size_t plane) const {
  if (host::picture::is_rgb(layout)) return std::size_t{3} * width;
  const std::size_t samples = plane == 0 ? width : (width + 1) / 2 * (plane_count() == 2 ? 2 : 1);
  return samples * (host::picture::is_deep(layout) ? 2 : 1);
}

std::size_t Surface::bytes() const {
  return strides[0] * rows(0) + (strides[1] + strides[2]) * rows(1);
}

}  // namespace faceveil

namespace faceveil::host::picture {
namespace {

namespace jobs = kernels::picture;

// Y, U or V. The bytes of RGB count as one, three times as wide.
struct Component {
  Component(const Surface& surface, int index) {
    const bool paired = index > 0 && surface.plane_count() == 2;
    const std::size_t plane = paired ? 1 : index;
    const int bytes = is_deep(surface.layout) ? 2 : 1, step = paired ? 2 * bytes : bytes;
    memory = surface.planes[plane];
    samples = {paired ? (index - 1) * bytes : 0, static_cast<int>(surface.strides[plane]),
               static_cast<std::uint8_t>(step), bytes == 2,
               static_cast<std::uint8_t>(surface.layout == PixelLayout::P010 ? 6 : 0)};
    width = static_cast<int>(surface.row_bytes(plane)) / step;
    height = static_cast<int>(surface.rows(plane));
  }

  // The same samples, counted from another address.
  jobs::Samples from(const std::uint8_t* base) const {
    jobs::Samples moved = samples;
    moved.offset += memory - base;
    return moved;
  }

  std::uint8_t* memory;
  jobs::Samples samples;
  int width, height;
};

int component_count(const Surface& surface) { return is_rgb(surface.layout) ? 1 : 3; }

jobs::Fill black(const Surface& surface, Rect rect, int index, bool full_range) {
  const Component target(part(surface, rect), index);
  const int level = index > 0 ? 128 : full_range || is_rgb(surface.layout) ? 0 : 16;
  return {target.from(Component(surface, index).memory), target.width, target.height,
          level << (is_deep(surface.layout) ? 2 : 0)};
}

// Rectangles one after another, as planes without padding.
class Packing {
 public:
  Packing(PixelLayout layout, std::span<const Rect> rects)
      : layout_(planar(layout)), rects_(rects) {}

  std::size_t bytes() const {
    std::size_t sum = 0;
    for (const Rect& rect : rects_) sum += at(nullptr, rect).bytes();
    return sum;
  }

  // Calls visit(packed, rect).
  template <class Visit>
  void for_each(std::uint8_t* memory, Visit visit) const {
    for (const Rect& rect : rects_) {
      visit(at(memory, rect), rect);
      memory += at(memory, rect).bytes();
    }
  }

  // Between `surface` and the packing at `memory`, both on the card.
  enum class Way { Gather, Paste };
  void queue(StreamLease& lease, Way way, const Surface& surface, std::uint8_t* memory) const {
    for (int index = 0; index < component_count(surface); ++index) {
      std::uint8_t* plane = Component(surface, index).memory;
      std::vector<jobs::Copy> copies;
      for_each(memory, [&](const Surface& packed, Rect rect) {
        const Component own(part(surface, rect), index);
        jobs::Copy& job = copies.emplace_back(
            own.from(plane), Component(packed, index).from(memory), own.width, own.height);
        if (way == Way::Paste) std::swap(job.from, job.to);
      });
      lease.launch(jobs::cuda::copy, std::span(copies), way == Way::Gather ? plane : memory,
                   way == Way::Gather ? memory : plane);
    }
  }

 private:
  Surface at(std::uint8_t* memory, Rect rect) const {
    return Surface::packed(layout_, rect.width, rect.height, memory);
  }

  PixelLayout layout_;
  std::span<const Rect> rects_;
};

}  // namespace

Surface part(const Surface& surface, Rect rect) {
  const Surface before{surface.layout, rect.x, rect.y};
  Surface inner{surface.layout, rect.width, rect.height, surface.planes, surface.strides};
  for (std::size_t plane = 0; plane < surface.plane_count(); ++plane) {
    inner.planes[plane] += before.rows(plane) * surface.strides[plane] + before.row_bytes(plane);
  }
  return inner;
}

void convert(kernels::InstructionSet cpu, const Surface& from, const Surface& to) {
  for (int index = 0; index < component_count(to); ++index) {
    const Component source(from, index), target(to, index);
    jobs::copy_on_cpu(cpu, {source.samples, target.samples, target.width, target.height},
                      source.memory, target.memory);
  }
}

void blacken(kernels::InstructionSet cpu, const Surface& surface, Rect rect, bool full_range) {
  for (int index = 0; index < component_count(surface); ++index) {
    jobs::fill_on_cpu(cpu, black(surface, rect, index, full_range),
                      Component(surface, index).memory);
  }
}

OwnSurface::OwnSurface(Timeline& timeline, PixelLayout pixel_layout, std::uint32_t columns,
                       std::uint32_t lines)
    : memory(timeline.take(
          packed(pixel_layout, columns, lines, nullptr, Device::kAlignment).bytes())) {
  Surface::operator=(packed(pixel_layout, columns, lines, memory.get(), Device::kAlignment));
}

void convert(StreamLease& lease, const Surface& from, const Surface& to) {
  for (int index = 0; index < component_count(to); ++index) {
    const Component target(to, index);
    if (is_rgb(from.layout) && !is_rgb(to.layout)) {
      const bool blue_first = from.layout == PixelLayout::Bgr;
      const jobs::Recolour job = {{blue_first ? 2 : 0, static_cast<int>(from.strides[0]), 3},
                                  target.samples,
                                  static_cast<int>(from.width),
                                  static_cast<int>(from.height),
                                  blue_first ? -2 : 2,
                                  index};
      lease.launch(jobs::cuda::recolour, job, from.planes[0], target.memory);
      continue;
    }
    const Component source(from, index);
    const jobs::Copy job = {source.samples, target.samples, target.width, target.height};
    lease.launch(jobs::cuda::copy, std::span(&job, 1), source.memory, target.memory);
  }
}

void convert(Timeline& timeline, const Surface& from, const Surface& to) {
  timeline.queue(0, [&](StreamLease& lease) { convert(lease, from, to); });
}

void blacken(Timeline& timeline, const Surface& surface, std::span<const Rect> rects,
             bool full_range) {
  timeline.queue(0, [&](StreamLease& lease) {
    for (int index = 0; index < component_count(surface); ++index) {
      std::vector<jobs::Fill> fills;
      fills.reserve(rects.size());
      for (const Rect& rect : rects) fills.push_back(black(surface, rect, index, full_range));
      lease.launch(jobs::cuda::fill, std::span(fills), Component(surface, index).memory);
    }
  });
}

Gathering::Gathering(Timeline& timeline, const Surface& surface, std::vector<Rect> rects)
    : layout_(surface.layout),
      rects_(std::move(rects)),
      download_(timeline.shared_from_this(), Packing(layout_, rects_).bytes()) {
  download_.start(0, [&](StreamLease& lease, std::uint8_t* packed) {
    Packing(layout_, rects_).queue(lease, Packing::Way::Gather, surface, packed);
  });
}

void Gathering::deliver(kernels::InstructionSet cpu, const Surface& to) const {
  Packing(layout_, rects_).for_each(download_.wait().data(), [&](const Surface& packed, Rect rect) {
    convert(cpu, packed, part(to, rect));
  });
}

void paste(Timeline& timeline, kernels::InstructionSet cpu, const Surface& from, const Surface& to,
           std::span<const Rect> rects) {
  const Packing packing(from.layout, rects);
  Buffer pinned = timeline.scheduler().pool(Contents::Secret).take(packing.bytes());
  packing.for_each(pinned.data(), [&](const Surface& packed, Rect rect) {
    convert(cpu, part(from, rect), packed);
  });
  const Timeline::Point done = timeline.queue(pinned.size(), [&](StreamLease& lease) {
    packing.queue(lease, Packing::Way::Paste, to,
                  lease.input(pinned.data(), pinned.size(), Contents::Secret));
  });
  timeline.keep_until(done, std::move(pinned));
}

}  // namespace faceveil::host::picture
