// In place of the code for photos, in the program that lacks it.
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <stdexcept>

#include "apps/match/photo_api.hpp"
#include "faceveil/files.hpp"

namespace faceveil::match {
namespace {

[[noreturn]] void absent() { throw std::logic_error("photos were not handed over"); }

}  // namespace

bool can_read_photos() {
#ifdef FACEVEIL_PHOTO_PROGRAM
  return true;
#else
  return false;
#endif
}

void require_photo_support([[maybe_unused]] char** argv) {
#ifdef FACEVEIL_PHOTO_PROGRAM
  const std::filesystem::path program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename(FACEVEIL_PHOTO_PROGRAM);
  execv(program.c_str(), argv);
  throw Error(fmt::format("cannot run {}, which reads the photos: {}; keep the two in one folder",
                          program.string(), last_error()));
#else
  throw Error(
      "photos need FFmpeg and OpenCV, and this build has FACEVEIL_VIDEO off; give embeddings as "
      ".npy or CSV");
#endif
}

void embed(const Request& /*request*/) { absent(); }

Photos calibration_photos(const Request& /*request*/) { absent(); }

Photos gallery_photos(const Request& /*request*/, const GallerySettings& /*settings*/,
                      std::optional<IdUse> /*with_ids*/) {
  absent();
}

EmbedPhoto photo_embedder(const Request& /*request*/, const GallerySettings& /*settings*/) {
  throw Error("this build has FACEVEIL_VIDEO off");
}

void remember_model(const Request& /*request*/, Gallery& /*gallery*/, const FaceModel& /*model*/) {
  absent();
}

}  // namespace faceveil::match
