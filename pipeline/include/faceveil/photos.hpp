// From photos to embeddings: YuNet finds the face, which is cut out as a face model expects it, and
// the model runs through OpenCV's dnn. docs/photos.md describes the options.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "faceveil/error.hpp"
#include "faceveil/gallery.hpp"
#include "faceveil/photo_options.hpp"

namespace faceveil {

// For one thread at a time.
class PhotoEmbedder {
 public:
  // `required` is the model of a gallery, if it has one. It stands in for the options that are
  // empty, and any other model or preprocessing is an Error. No `threads` means all; OpenCV
  // has one number for the whole process.
  explicit PhotoEmbedder(const PhotoOptions& options, int threads = 0,
                         const std::optional<FaceModel>& required = std::nullopt);
  PhotoEmbedder(const PhotoEmbedder&) = delete;
  PhotoEmbedder& operator=(const PhotoEmbedder&) = delete;
  ~PhotoEmbedder();

  const FaceModel& model() const;
  std::size_t dim() const;

  // Of length 1. Throws UnusablePhoto for a fault of the photo, and Error for one of a model.
  std::vector<float> embed(const std::filesystem::path& photo);
  // The same for a file's bytes, which messages call `name`.
  std::vector<float> embed(std::span<const std::uint8_t> file, const std::string& name);

 private:
  std::unique_ptr<class Recogniser> recogniser_;
};

struct PhotoFile {
  std::filesystem::path path;
  std::filesystem::path name;  // from the folder on
};

struct PhotoList {
  std::vector<PhotoFile> photos;  // in the order of their names' bytes, folder by folder
  std::vector<std::filesystem::path> others;  // files that are not named as photos are
};

// A folder with its subfolders, as list_files sees it, or one photo. Throws Error if there is none.
PhotoList list_photos(const std::filesystem::path& input);

// If `table` is CSV with a column such as "file": the row that names each of the photos, from 0.
// Throws Error unless each row names one of them, and each is named once.
std::optional<std::vector<std::size_t>> rows_of_photos(const std::filesystem::path& table,
                                                       std::span<const PhotoFile> photos);

}  // namespace faceveil
