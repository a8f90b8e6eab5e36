// What all parts of the Python module share: the engine, names and arrays.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <span>

#include "apps/python/calls.hpp"
#include "faceveil/embeddings.hpp"
#include "faceveil/engine.hpp"
#include "faceveil/error.hpp"
#include "faceveil/video.hpp"

namespace faceveil::python {

using nb::literals::operator""_a;  // NOLINT(misc-unused-using-decls): every binding does
using Path = std::filesystem::path;

void bind_engine(nb::module_& module);
void bind_keys(nb::module_& module);
void bind_video(nb::module_& module);
void bind_frames(nb::module_& module);
void bind_streams(nb::module_& module);
void bind_settings(nb::module_& module);
void bind_gallery(nb::module_& module);
void bind_photos(nb::module_& module);

// A class of the package's module `_types`.
nb::object python_type(const char* name);

// To the logger "faceveil", from any thread.
void log(const char* level, const std::string& text);

using SharedEngine = std::shared_ptr<Engine>;
SharedEngine make_engine(EngineOptions options);
// The process's own, for None.
SharedEngine or_default(SharedEngine engine);

template <class T>
T named(std::string_view what, std::string_view text, std::span<const T> choices,
        std::span<const std::string_view> names = {}) {
  std::vector<std::string_view> all(names.begin(), names.end());
  if constexpr (requires { name(choices[0]); }) {
    for (const T choice : choices) all.push_back(name(choice));
  }
  const auto found = std::ranges::find(all, text);
  if (found != all.end()) return choices[found - all.begin()];
  throw UsageError(fmt::format("{} must be one of {}, not {:?}", what, fmt::join(all, ", "), text));
}

// One key, or several.
template <class Key>
std::vector<Key> keys_in(nb::handle keys, std::string_view expected) {
  std::vector<Key> all;
  if (nb::isinstance<Key>(keys)) return {nb::cast<Key>(keys)};
  if (nb::try_cast(keys, all)) return all;
  throw nb::type_error(fmt::format("expected a {}, or a list of them", expected).c_str());
}

// x, y, width and height. A detector's may have fractions, and start outside the picture.
using Box = std::array<double, 4>;
std::vector<Rect> covering(std::span<const Box> boxes);
// The same, but refuses what looks like shares of the picture.
std::vector<Zone> zones(std::span<const Box> boxes);

DetectionOptions detection_options(std::string_view detector, const std::optional<Path>& model,
                                   std::optional<int> min_face, std::string_view shape,
                                   double margin, std::span<const Box> keep);
Mask mask_named(std::string_view name);
FaceCoding coding_named(std::string_view name);

// Text that may hold a file's name.
nb::object decoded(const std::string& text);
// Returns a VideoSummary, or raises Partial with one.
nb::object summary_or_partial(const VideoSummary& done, const std::string& source,
                              const nb::list& warnings);

// Whatever NumPy can make a table of floats from. It is copied only if it is not that already.
class Rows {
 public:
  Rows(nb::handle table, const char* source);
  const Embeddings& operator*() const { return rows_; }

 private:
  nb::ndarray<const float, nb::c_contig> array_;
  Embeddings rows_;
};

// The array takes the values over.
template <class T>
auto to_numpy(std::vector<T> values, std::span<const std::size_t> shape) {
  auto* held = new std::vector(std::move(values));
  const nb::capsule owner(held, [](void* it) noexcept { delete static_cast<std::vector<T>*>(it); });
  return nb::ndarray<nb::numpy, T>(held->data(), shape.size(), shape.data(), owner);
}

}  // namespace faceveil::python
