#include "apps/python/planes.hpp"

namespace faceveil::python {
namespace {

using Array = nb::ndarray<nb::ro>;

constexpr PixelLayout kLayouts[] = {PixelLayout::Nv12, PixelLayout::I420, PixelLayout::P010,
                                    PixelLayout::Rgb, PixelLayout::Bgr};
constexpr std::string_view kLayoutNames[] = {"nv12", "i420", "p010", "rgb", "bgr"};

bool has_three_channels(PixelLayout layout) {
  return layout == PixelLayout::Rgb || layout == PixelLayout::Bgr;
}

nb::dlpack::dtype sample_type(PixelLayout layout) {
  return layout == PixelLayout::P010 ? nb::dtype<std::uint16_t>() : nb::dtype<std::uint8_t>();
}

std::string shape_text(const Array& array) {
  return fmt::format("({})", fmt::join(array.shape_ptr(), array.shape_ptr() + array.ndim(), ", "));
}

Array import_array(nb::handle given, PixelLayout layout, Access access) {
  // A capsule can be imported only once, and a refusal leaves it whole.
  Array array;
  nb::ndarray<> writable;
  const bool is_writable = access == Access::Write && nb::try_cast(given, writable, false);
  if (is_writable) array = Array(writable);
  if ((!is_writable && !nb::try_cast(given, array, false)) ||
      array.dtype() != sample_type(layout)) {
    throw Error(fmt::format("a frame of this layout must be an array of native uint{}",
                            sample_type(layout).bits));
  }
  if (access == Access::Write && !is_writable)
    throw UsageError("a frame is changed in place, and so must be a writable array");
  if (array.device_type() != nb::device::cpu::value &&
      array.device_type() != nb::device::cuda::value &&
      array.device_type() != nb::device::cuda_host::value) {
    throw UsageError("a frame must lie in host memory or on a CUDA device");
  }
  if ((array.ndim() != 2 && array.ndim() != 3) || array.size() == 0) {
    throw Error(fmt::format("an array of the shape {} is no frame", shape_text(array)));
  }
  const bool has_channels = array.ndim() == 3;
  const auto channels = static_cast<std::int64_t>(has_channels ? array.shape(2) : 1);
  if ((channels > 1 && array.stride(2) != 1) ||
      (array.shape(1) > 1 && array.stride(1) != channels) || array.stride(0) < 0) {
    throw Error(
        "a frame's rows must be contiguous and run downwards, with the channels last; give a "
        "contiguous copy");
  }
  return array;
}

std::size_t row_bytes_of(const Array& array) {
  return array.shape(1) * (array.ndim() == 3 ? array.shape(2) : 1) * array.itemsize();
}

}  // namespace

GpuStream default_stream(int device) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is cudaStreamLegacy
  return {device, reinterpret_cast<CUstream_st*>(std::uintptr_t{1})};
}

PixelLayout layout_named(std::string_view name) {
  return named<PixelLayout>("layout", name, kLayouts, kLayoutNames);
}

VideoFrame to_frame(const nb::list& given, PixelLayout layout, Access access) {
  const auto arrays = std::make_shared<std::vector<Array>>();
  for (const nb::handle one : given) arrays->push_back(import_array(one, layout, access));
  const Array& first = arrays->at(0);
  const auto side = [](std::size_t length) {
    return static_cast<std::uint32_t>(std::min<std::size_t>(length, UINT32_MAX - 1));
  };
  VideoFrame frame{.pixels = {layout, side(first.shape(1)), side(first.shape(0))}, .owner = arrays};
  if (first.device_type() == nb::device::cuda::value) frame.gpu = default_stream(first.device_id());

  Surface& pixels = frame.pixels;
  const bool is_stacked = arrays->size() == 1 && !has_three_channels(layout);
  bool fits = is_stacked || arrays->size() == pixels.plane_count();
  for (std::size_t plane = 0; fits && plane < arrays->size(); ++plane) {
    const Array& array = (*arrays)[plane];
    if (array.device_type() != first.device_type() || array.device_id() != first.device_id()) {
      throw UsageError("a frame's planes must lie on one device");
    }
    fits = array.shape(0) == pixels.rows(plane) && row_bytes_of(array) == pixels.row_bytes(plane);
    pixels.planes[plane] = static_cast<std::uint8_t*>(const_cast<void*>(array.data()));
    pixels.strides[plane] =
        array.shape(0) > 1 ? array.stride(0) * array.itemsize() : row_bytes_of(array);
  }
  if (fits && is_stacked) {
    fits = pixels.height % 3 == 0 && pixels.width % 2 == 0 &&
           (layout != PixelLayout::I420 || pixels.strides[0] == pixels.width);
    pixels.height = pixels.height / 3 * 2;
    const std::size_t stride = pixels.strides[0];
    pixels = Surface::packed(layout, pixels.width, pixels.height, pixels.planes[0],
                             layout == PixelLayout::I420 ? 1 : std::max<std::size_t>(stride, 1));
    fits = fits && pixels.strides[0] == stride;
  }
  if (fits) return frame;
  std::vector<std::string> shapes;
  for (const Array& array : *arrays) shapes.push_back(shape_text(array));
  throw Error(fmt::format(
      "a frame has the shape {}, and this layout needs {}", fmt::join(shapes, " + "),
      has_three_channels(layout) ? "(height, width, 3)"
                                 : "(height * 3 // 2, width), of even sides and for i420 without "
                                   "padding, or a tuple of its "
                                   "planes, those of colour at half the size rounded up"));
}

nb::object as_arrays(const VideoFrame& frame, const SharedEngine& engine) {
  const Surface& pixels = frame.pixels;
  using Held = std::pair<SharedEngine, std::shared_ptr<void>>;
  const nb::capsule owner(new Held(engine, frame.owner),
                          [](void* held) noexcept { delete static_cast<Held*>(held); });
  const nb::dlpack::dtype type = sample_type(pixels.layout);
  const auto array = [&](std::size_t plane, std::initializer_list<std::size_t> shape) {
    if (!frame.gpu)
      return nb::cast(nb::ndarray<nb::numpy>(pixels.planes[plane], shape, owner, {}, type));
    return nb::cast(nb::ndarray<nb::array_api>(pixels.planes[plane], shape, owner, {}, type,
                                               nb::device::cuda::value, frame.gpu->device));
  };
  if (has_three_channels(pixels.layout)) return array(0, {pixels.height, pixels.width, 3});
  if (pixels.width % 2 == 0 && pixels.height % 2 == 0) {
    return array(0, {pixels.rows(0) + pixels.rows(1), pixels.width});
  }
  nb::list planes;
  for (std::size_t plane = 0; plane < pixels.plane_count(); ++plane) {
    planes.append(array(plane, {pixels.rows(plane), pixels.row_bytes(plane) / (type.bits / 8)}));
  }
  return nb::tuple(planes);
}

}  // namespace faceveil::python
