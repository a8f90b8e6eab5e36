#include "apps/python/bridge.hpp"

#include <algorithm>
#include <cmath>

#include "faceveil/printable.hpp"

namespace faceveil::python {
namespace {

nb::ndarray<const float, nb::c_contig> as_floats(nb::handle table, const char* source) {
  const nb::module_ numpy = nb::module_::import_("numpy");
  nb::object array;
  try {
    array =
        numpy.attr("atleast_2d")(table).attr("astype")("float32", "C", "same_kind", false, false);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError) && !error.matches(PyExc_ValueError)) throw;
    throw Error(
        fmt::format("{} are not a table of numbers: {}", source, nb::str(error.value()).c_str()));
  }
  auto floats = nb::cast<nb::ndarray<const float, nb::c_contig>>(
      numpy.attr("require")(array, nb::none(), "A"));
  if (floats.ndim() != 2 || floats.shape(1) == 0) {
    throw Error(fmt::format("{} have the shape {}; give a row for each face", source,
                            nb::str(nb::handle(array.attr("shape"))).c_str()));
  }
  return floats;
}

}  // namespace

nb::object python_type(const char* name) {
  return nb::module_::import_("faceveil._types").attr(name);
}

void log(const char* level, const std::string& text) {
  const nb::gil_scoped_acquire gil;
  const std::string message = printable(text);
  nb::module_::import_("logging").attr("getLogger")("faceveil").attr(level)("%s", message);
}

SharedEngine make_engine(EngineOptions options) {
  // To have no GPU is usual; to lose one is not.
  options.warn = [](const std::string& text) {
    log(text.find(" failed") == std::string::npos ? "info" : "warning", text);
  };
  const Unlocked unlocked;
  return std::make_shared<Engine>(std::move(options));
}

SharedEngine or_default(SharedEngine engine) {
  // Never destroyed: a daemon thread may use it until the process ends. The GIL guards it.
  static auto* const kUsual = new SharedEngine;
  if (!engine && !*kUsual) *kUsual = make_engine({});
  return engine ? std::move(engine) : *kUsual;
}

std::vector<Rect> covering(std::span<const Box> boxes) {
  std::vector<Rect> rects;
  for (const auto& [x, y, width, height] : boxes) {
    if (!std::isfinite(x + y + width + height) || width <= 0 || height <= 0) {
      throw UsageError(fmt::format("({}, {}, {}, {}) is not a box: give x, y, width and height", x,
                                   y, width, height));
    }
    const auto pixel = [](double at) {
      return static_cast<std::uint32_t>(std::clamp<double>(at, 0, 1 << 30));
    };
    rects.push_back({pixel(x), pixel(y), pixel(std::ceil(x + width)) - pixel(x),
                     pixel(std::ceil(y + height)) - pixel(y)});
  }
  return rects;
}

std::vector<Zone> zones(std::span<const Box> boxes) {
  for (const auto& [x, y, width, height] : boxes) {
    if (std::max({std::abs(x), std::abs(y), width, height}) > 1.5) continue;
    throw UsageError(
        fmt::format("the zone ({}, {}, {}, {}) looks like shares of the picture; give pixels", x, y,
                    width, height));
  }
  return covering(boxes);
}

DetectionOptions detection_options(std::string_view detector, const std::optional<Path>& model,
                                   std::optional<int> min_face, std::string_view shape,
                                   double margin, std::span<const Box> keep) {
  constexpr Detector kAll[] = {Detector::Auto, Detector::Haar, Detector::OpenCv, Detector::YuNet,
                               Detector::None};
  constexpr MaskShape kShapes[] = {MaskShape::Rectangle, MaskShape::Ellipse};
  return {named<Detector>("detector", detector, kAll),
          model.value_or(Path()),
          min_face.value_or(0),
          zones(keep),
          named<MaskShape>("shape", shape, kShapes),
          margin};
}

Mask mask_named(std::string_view name) {
  constexpr Mask kAll[] = {Mask::Solid, Mask::Noise, Mask::Blur, Mask::Pixelate};
  constexpr std::string_view kNames[] = {"solid", "noise", "blur", "pixelate"};
  return named<Mask>("mask", name, kAll, kNames);
}

FaceCoding coding_named(std::string_view name) {
  constexpr FaceCoding kCodings[] = {FaceCoding::Raw, FaceCoding::Lossless, FaceCoding::Lossy};
  return named<FaceCoding>("faces", name, kCodings);
}

nb::object decoded(const std::string& text) {
  return nb::steal(PyUnicode_DecodeFSDefault(text.c_str()));
}

nb::object summary_or_partial(const VideoSummary& done, const std::string& source,
                              const nb::list& warnings) {
  nb::list lost;
  for (const LostTrack& one : done.lost_tracks) lost.append(nb::make_tuple(one.track, one.frame));
  nb::dict stages;
  for (const StageReport& stage : done.stages) stages[stage.name.c_str()] = stage.place;
  nb::object summary = python_type("VideoSummary")(
      "scheme"_a = name(done.scheme), "frames"_a = done.extent.frames, "faces"_a = done.faces,
      "tracks"_a = done.tracks, "frames_with_faces"_a = done.frames_with_faces,
      "width"_a = done.width, "height"_a = done.height, "seconds"_a = done.video_seconds,
      "bytes"_a = done.bytes, "outputs"_a = done.outputs,
      "detector"_a = done.detector ? nb::cast(name(*done.detector)) : nb::none(),
      "lost_tracks"_a = lost, "warnings"_a = warnings, "stages"_a = stages,
      "omitted"_a = done.omitted, "original_extension"_a = done.original_extension);
  if (done.shortfall.empty()) return summary;
  const nb::object type = python_type("Partial");
  PyErr_SetObject(type.ptr(), type(decoded(source + ": " + done.shortfall), summary).ptr());
  throw nb::python_error();
}

Rows::Rows(nb::handle table, const char* source)
    : array_(as_floats(table, source)),
      rows_({array_.data(), array_.size()}, array_.shape(1), source) {}

}  // namespace faceveil::python
