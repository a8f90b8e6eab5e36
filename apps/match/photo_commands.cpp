// What the commands do with photos.
#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "apps/common/console.hpp"
#include "apps/common/progress.hpp"
#include "apps/match/photo_ids.hpp"
#include "apps/match/results.hpp"
#include "apps/match/service_api.hpp"
#include "faceveil/embedding_files.hpp"
#include "faceveil/gallery_store.hpp"
#include "faceveil/video.hpp"

namespace faceveil::match {
namespace {

std::vector<PhotoFile> find_photos(const Request& request, const std::string& input) {
  PhotoList list = list_photos(input);
  if (!list.others.empty()) {
    note(request, fmt::format("Passed over {} not named as photos are, such as {}",
                              cli::counted(list.others.size(), "file"), list.others[0].string()));
  }
  return std::move(list.photos);
}

std::vector<std::string> ids_of(const Request& request, std::span<const PhotoFile> files,
                                IdUse use) {
  if (const std::optional<std::string>& file = request.ids_file) {
    return ids_from_file(*file, request.input, files,
                         [&](const Embeddings& rows) { return load_ids(*file, rows, use); });
  }
  if (request.id) return {files.size(), canonical_id(*request.id, use)};
  std::vector<std::string> ids = ids_from_names(files, use);
  note(request, fmt::format("Ids come from the names: {} is '{}'", files[0].path.string(), ids[0]));
  return ids;
}

// Every photo is tried, so that one run names all that are unusable.
Photos embed_all(const Request& request, PhotoEmbedder& embedder, std::span<const PhotoFile> files,
                 std::span<const std::string> ids) {
  const bool may_skip = request.photos->skip_unusable;
  Photos photos{embedder.model(), embedder.dim()};
  cli::ProgressBar bar("Embedding", "photos", request.common.quiet);
  for (std::size_t place = 0; place < files.size(); ++place) {
    bar.update(place, files.size());
    try {
      std::ranges::copy(embedder.embed(files[place].path), std::back_inserter(photos.values));
    } catch (const UnusablePhoto& error) {
      if (files.size() == 1) throw;
      (may_skip ? cli::print_warning : cli::print_error)(error.what());
      photos.skipped.push_back(files[place].name);
      continue;
    }
    photos.places.push_back(place);
    photos.files.push_back(files[place].name);
    if (!ids.empty()) photos.ids.push_back(ids[place]);
  }
  if (photos.files.empty())
    throw Error(fmt::format("none of the {} photos can be used", files.size()));
  if (photos.skipped.empty()) return photos;
  const std::string count = fmt::format("{} of {} photos", photos.skipped.size(), files.size());
  if (!may_skip) {
    throw Error(count + " cannot be used, so nothing was done; --skip-unusable leaves them out");
  }
  cli::print_warning("skipped " + count);
  return photos;
}

void check_dim(const PhotoEmbedder& embedder, std::size_t dim, const std::string& whose) {
  if (embedder.dim() == dim) return;
  throw Error(fmt::format("{} puts out {} values, but {} {}; name the right model with --model",
                          embedder.model().name, embedder.dim(), whose, dim));
}

}  // namespace

bool can_read_photos() { return true; }

void require_photo_support(char** /*argv*/) { capture_ffmpeg_log(); }

void embed(const Request& request) {
  const EmbeddingFiles output(request.output, request.force,
                              {request.input, request.ids_file.value_or("")});
  const std::vector<PhotoFile> files = find_photos(request, request.input);
  const std::vector<std::string> ids = ids_of(request, files, IdUse::New);
  PhotoEmbedder embedder(request.photos->options, request.common.threads);
  const Photos photos = embed_all(request, embedder, files, ids);

  std::string table = "id,file\n";
  for (std::size_t row = 0; row < photos.files.size(); ++row) {
    table += fmt::format("{},{}\n", csv_cell(photos.ids[row]), csv_cell(photos.files[row]));
  }
  output.write({photos.values, photos.dim}, table);
  print_embedded(request, photos, output.ids_path());
}

Photos calibration_photos(const Request& request) {
  const EncodingOptions& options = request.encoding;
  if (options.kind == EncodingKind::Bits) {
    throw UsageError("a face model puts out floats, so --encoding bits does not go with photos");
  }
  std::vector<PhotoFile> files;
  std::vector<std::string> labels;
  if (options.calibrate && is_photo_input(*options.calibrate)) {
    files = find_photos(request, *options.calibrate);
    const auto is_in_subfolder = [](const PhotoFile& file) { return file.name.has_parent_path(); };
    if (options.labels) {
      labels =
          ids_from_file(*options.labels, *options.calibrate, files,
                        [&](const Embeddings& rows) { return load_labels(*options.labels, rows); });
    } else if (std::ranges::any_of(files, is_in_subfolder)) {
      labels = ids_from_names(files);
    }
  }
  PhotoEmbedder embedder(request.photos->options, request.common.threads);
  if (options.dim) check_dim(embedder, *options.dim, "--dim is");
  if (files.empty()) return {embedder.model(), embedder.dim()};
  return embed_all(request, embedder, files, labels);
}

Photos gallery_photos(const Request& request, const GallerySettings& settings,
                      std::optional<IdUse> with_ids) {
  if (settings.encoding.kind() == EncodingKind::Bits) {
    throw Error(request.gallery + " takes rows of 0 and 1, which photos do not give");
  }
  const std::vector<PhotoFile> files = find_photos(request, request.input);
  std::vector<std::string> ids;
  if (with_ids) ids = ids_of(request, files, *with_ids);
  PhotoEmbedder embedder(request.photos->options, request.common.threads, settings.model);
  check_dim(embedder, settings.encoding.dim(), request.gallery + " takes");
  return embed_all(request, embedder, files, ids);
}

EmbedPhoto photo_embedder(const Request& request, const GallerySettings& settings) {
  const auto embedder = std::make_shared<PhotoEmbedder>(request.photos->options,
                                                        request.common.threads, settings.model);
  check_dim(*embedder, settings.encoding.dim(), request.gallery + " takes");
  return [embedder, mutex = std::make_shared<std::mutex>()](std::span<const std::uint8_t> file) {
    const std::lock_guard lock(*mutex);
    return embedder->embed(file, "the photo");
  };
}

void remember_model(const Request& request, Gallery& gallery, const FaceModel& model) {
  if (gallery.settings().model) return;
  if (is_address(request.gallery)) {
    return cli::print_warning(fmt::format(
        "the gallery at {} names no model, and a client cannot give it one, so nothing will check "
        "that later photos go through the same; 'create --model' makes one that does",
        request.gallery));
  }
  if (gallery.size().templates > 0) {
    cli::print_warning(fmt::format("{} named no model; its templates now count as those of {}",
                                   request.gallery, model.name));
  }
  GalleryStore(request.gallery).set_model(model);
}

}  // namespace faceveil::match
