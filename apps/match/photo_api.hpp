// Photos as input, and where they join the rest. FFmpeg's and OpenCV's libraries take longer to
// load than most commands take to run, and have no place in a server. So the program is linked
// twice: faceveil-match has photo_stub.cpp behind this header, and hands a command with photos
// over to faceveil-match-photos.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "faceveil/gallery.hpp"
#include "faceveil/photo_options.hpp"

namespace CLI {
class App;
}

namespace faceveil::match {

struct Request;

struct PhotoRequest {
  PhotoOptions options;
  bool skip_unusable = false;
  bool files = false;   // the results get a column of file names
  bool wanted = false;  // whatever the input is called
};

// The embeddings of the photos that could be used.
struct Photos {
  FaceModel model;
  std::size_t dim = 0;
  std::vector<float> values;
  // For each row.
  std::vector<std::size_t> places;  // among all the photos, those that were skipped too
  std::vector<std::string> files;   // from the folder on
  std::vector<std::string> ids;     // empty if none were asked for, or nothing tells them
  std::vector<std::string> skipped;
};

// Whether it is a folder, or named as a photo is.
bool is_photo_input(const std::string& path);
// Whether the command needs a face model. Throws UsageError for an option of photos without them.
bool uses_photos(const Request& request);

void add_embed(CLI::App& app, Request& request);
void add_photo_options(CLI::App& command, Request& request);

// Whether this build has a program that reads them.
bool can_read_photos();
// Returns only in a program that can read photos. Call it before anything is read or printed.
void require_photo_support(char** argv);

void embed(const Request& request);
// For create: the sample, with its labels as ids; or the model alone, if it is given with no
// photos.
Photos calibration_photos(const Request& request);
// Embedded as the gallery's own were.
Photos gallery_photos(const Request& request, const GallerySettings& settings,
                      std::optional<IdUse> with_ids);
// Embeds a file's bytes as the gallery's own photos were, or throws UnusablePhoto. Threads may
// share it.
using EmbedPhoto = std::function<std::vector<float>(std::span<const std::uint8_t> file)>;
EmbedPhoto photo_embedder(const Request& request, const GallerySettings& settings);
// Before the photos are enrolled: a gallery that has no model yet gets theirs.
void remember_model(const Request& request, Gallery& gallery, const FaceModel& model);

}  // namespace faceveil::match
