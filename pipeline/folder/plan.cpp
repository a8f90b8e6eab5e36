#include "pipeline/folder/plan.hpp"

#include <functional>
#include <set>
#include <string>

#include "faceveil/error.hpp"
#include "faceveil/files.hpp"
#include "faceveil/photo_options.hpp"
#include "host/base/csv.hpp"
#include "pipeline/folder/listing.hpp"
#include "pipeline/image/image.hpp"
#include "pipeline/image/segments.hpp"
#include "pipeline/image/writer.hpp"
#include "pipeline/restore/photo.hpp"
#include "pipeline/restore/recording_file.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

bool ends_in(const fs::path& path, const char* extensions) {
  return av_match_ext(path.filename().c_str(), extensions) != 0;
}

// `rename` gives an entry's output its ending.
FolderPlan plan(const fs::path& input, const fs::path& output,
                const std::function<void(FolderEntry&)>& rename) {
  std::error_code ignored;
  const bool exists = fs::exists(output, ignored);
  if (output.empty() || output == "-" || display_name(output) != output.native() ||
      (exists ? !fs::is_directory(output) || fs::equivalent(input, output)
              : ends_in(output, "mp4,mkv,mov"))) {
    throw UsageError(input.string() + " is a folder, so `output` must name another folder");
  }
  std::vector<fs::path> files = list_files_except(input, output);
  std::set<std::optional<FileId>> inputs;
  for (const fs::path& file : files) inputs.insert(file_id(file));
  inputs.erase(std::nullopt);

  FolderPlan planned;
  std::set<std::string> outputs;
  for (fs::path& file : files) {
    if (is_sidecar(file)) {
      planned.sidecars.push_back(std::move(file));
      continue;
    }
    fs::path name = output / file.lexically_relative(input);
    FolderEntry& entry = planned.entries.emplace_back(std::move(file), std::move(name));
    rename(entry);
    if (!outputs.insert(entry.output).second || inputs.contains(file_id(entry.output))) {
      entry.state = FolderEntry::State::Taken;
    } else if (is_taken(entry.output)) {
      entry.state = FolderEntry::State::Stale;
    }
  }
  return planned;
}

bool is_still(const fs::path& recording) {
  try {
    return RecordingFile(recording).expected_frames() == 1;
  } catch (const Error&) {
    return false;  // decrypting it will say why
  }
}

// Nothing for a video. A picture that cannot be read stays a photo, and concealing it will say why.
std::optional<image::Kind> concealed_kind_of(const fs::path& input, bool lossless) {
  using image::Kind;
  const std::optional<Kind> kind = image::kind_of_file(input);
  if (!kind) return std::nullopt;
  const Kind usual = lossless || kind == Kind::Png ? Kind::Png : Kind::Jpeg;
  if (kind == Kind::Jpeg && is_photo_name(input)) return usual;
  try {
    const std::vector<std::uint8_t> file = image::read_picture_file(input);
    const image::Image picture(file, input);
    const bool is_series =
        !is_photo_name(input) &&
        image::kind_of(image::Bytes(file).last(image::trailing_bytes(file))) == kind;
    if (is_series || picture.is_animation()) return std::nullopt;
    return picture.has_alpha() ? Kind::Png : usual;
  } catch (const Error&) {
    return is_photo_name(input) ? std::optional(usual) : std::nullopt;
  }
}

// "a.heic.jpg" and "a.jpg" both become "a.heic".
void give_original_extension(FolderEntry& entry) {
  const std::optional<std::vector<std::uint8_t>> sealed = sealed_part_of(entry.input);
  if (!sealed) return;
  const std::string extension = '.' + host::parse_sealed_photo(*sealed).extension;
  const auto has_it = [&] {
    return host::lower_case(entry.output.extension().native()) == host::lower_case(extension);
  };
  // Whoever made the file chose the extension.
  if (has_it() || !is_photo_name('a' + extension)) return;
  entry.output.replace_extension();
  if (!has_it()) entry.output += extension;
}

}  // namespace

bool is_sidecar(const fs::path& path) {
  const std::string name = host::lower_case(path.filename().native());
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) &&
         (name == "thumbs.db" || name == "desktop.ini" || name == "picasa.ini" ||
          ends_in(
              path,
              "aae,xmp,xml,json,thm,pp3,dop,on1,cos,srt,vtt,gpx,ctg,cpi,bdm,mpl,moi,modd,moff"));
}

FolderPlan encryption_plan(const fs::path& input, const fs::path& output, bool lossless) {
  return plan(input, output, [&](FolderEntry& entry) {
    const std::optional<image::Kind> kind = concealed_kind_of(entry.input, lossless);
    if (kind ? image::kind_named(entry.output) == kind : ends_in(entry.output, "mp4")) return;
    entry.output += '.' + (kind ? image::usual_extension(*kind) : "mp4");
  });
}

FolderPlan decryption_plan(const fs::path& input, const fs::path& output, bool lossless,
                           bool only_some_faces) {
  return plan(input, output, [&](FolderEntry& entry) {
    if (image::kind_of_file(entry.input)) {
      if (!only_some_faces) return give_original_extension(entry);
      if (lossless && !image::is_lossless_name(entry.output)) entry.output += ".png";
      return;
    }
    const fs::path former = fs::path(entry.output).replace_extension();
    if (ends_in(former, "mkv,mov")) {
      entry.output = former;
    } else if (ends_in(former, "png,jpg,jpeg,webp,tif,tiff,bmp") && is_still(entry.input)) {
      entry.output = former;
      if (lossless && !image::is_lossless_name(former)) entry.output += ".png";
    } else if (!ends_in(entry.output, "mp4")) {
      entry.output += ".mp4";
    }
  });
}

FolderPlan resealing_plan(const fs::path& input, const fs::path& output) {
  return plan(input, output, [](FolderEntry& /*entry*/) {});
}

std::vector<FolderEntry> plan_encryption(const fs::path& input, const fs::path& output,
                                         bool lossless) {
  return encryption_plan(input, output, lossless).entries;
}

std::vector<FolderEntry> plan_decryption(const fs::path& input, const fs::path& output,
                                         bool lossless, bool only_some_faces) {
  return decryption_plan(input, output, lossless, only_some_faces).entries;
}

}  // namespace faceveil
