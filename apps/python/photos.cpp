// Embeddings from photos.
#include "faceveil/photos.hpp"

#include <mutex>
#include <variant>

#include "apps/python/bridge.hpp"

namespace faceveil::python {
namespace {

class SharedEmbedder {
 public:
  SharedEmbedder(const std::optional<GallerySettings>& settings, const std::optional<Path>& model,
                 const std::string& preprocess, const std::optional<Path>& detector_model,
                 bool largest_face) {
    const PhotoOptions options = {model.value_or(""), preprocess, detector_model.value_or(""),
                                  largest_face, std::bind_front(log, "warning")};
    LongCall().run(
        [&] { embedder_.emplace(options, 0, settings ? settings->model : std::nullopt); });
  }

  std::size_t dim() const { return embedder_->dim(); }

  auto embed(const std::vector<nb::object>& photos, nb::handle progress) {
    std::vector<std::variant<Path, std::vector<std::uint8_t>>> files;
    for (const nb::object& photo : photos) {
      if (nb::bytes file; nb::try_cast(photo, file)) {
        files.emplace_back(std::vector<std::uint8_t>(file.c_str(), file.c_str() + file.size()));
      } else if (Path path; nb::try_cast(photo, path)) {
        files.emplace_back(path);
      } else {
        throw nb::type_error("a photo is a path, or the bytes of a file");
      }
    }
    std::vector<float> values;
    LongCall call(progress);
    call.run([&] {
      for (std::size_t i = 0; i < files.size(); ++i) {
        call.cancelling_progress()(i, files.size());
        const std::lock_guard lock(mutex_);
        const Path* path = std::get_if<Path>(&files[i]);
        std::ranges::copy(path != nullptr
                              ? embedder_->embed(*path)
                              : embedder_->embed(std::get<1>(files[i]), fmt::format("photo {}", i)),
                          std::back_inserter(values));
      }
    });
    return to_numpy(std::move(values), std::array{files.size(), dim()});
  }

 private:
  std::mutex mutex_;
  std::optional<PhotoEmbedder> embedder_;
};

}  // namespace

void bind_photos(nb::module_& module) {
  using OptionalPath = const std::optional<Path>&;
  const auto none = nb::none();
  nb::class_<SharedEmbedder>(module, "PhotoEmbedder")
      .def(nb::init<const std::optional<GallerySettings>&, OptionalPath, const std::string&,
                    OptionalPath, bool>(),
           "settings"_a = none, nb::kw_only(), "model"_a = none, "preprocess"_a = "",
           "detector_model"_a = none, "largest_face"_a = false)
      .def_prop_ro("dim", &SharedEmbedder::dim)
      .def("embed", &SharedEmbedder::embed, "photos"_a, nb::kw_only(), "progress"_a = none);
}

}  // namespace faceveil::python
