#include "host/recording/sealed_photo.hpp"

#include <fmt/format.h>

#include <cctype>

#include "faceveil/error.hpp"
#include "host/base/gcm.hpp"
#include "host/recording/secret.hpp"

namespace faceveil::host {
namespace {

constexpr std::uint8_t kPhotoVersion = 1, kMasks = 4;
constexpr std::uint32_t kMaxPhotoSide = 65535;

struct PhotoFields {
  std::array<std::uint8_t, 8> magic;
  std::uint8_t version, scheme, mask, reserved;
  std::uint32_t faces, width, height, header_bytes, file_bytes;
  std::array<std::uint8_t, 16> extension;
  Digest picture;
};

struct PhotoFaceFields {
  std::uint32_t track;
  Rect rect;
  std::uint32_t shape;
};

static_assert(sizeof(PhotoFields) == 80 && std::has_unique_object_representations_v<PhotoFields>);
static_assert(sizeof(PhotoFaceFields) == 24);

struct PhotoParts {
  PhotoInfo info;
  Bytes header, clear, file;  // `clear` is all that comes before the file, the header included
};

void check_photo(const PhotoInfo& info, std::size_t file_bytes) {
  if (info.faces.size() > kMaxPhotoFaces) {
    throw Error(fmt::format("a photo has {} faces, and the limit is {}", info.faces.size(),
                            kMaxPhotoFaces));
  }
  if (file_bytes == 0 || file_bytes > kMaxPhotoBytes) throw Error("a photo is empty or too large");
  if (std::min(info.width, info.height) == 0 || std::max(info.width, info.height) > kMaxPhotoSide) {
    throw Error("the picture's size is impossible");
  }
  if (info.mask >= kMasks) throw Error("the mask is unknown");
  const auto is_plain = [](unsigned char letter) { return letter < 128 && std::isalnum(letter); };
  if (info.extension.empty() || info.extension.size() > sizeof PhotoFields::extension ||
      !std::ranges::all_of(info.extension, is_plain)) {
    throw Error("the extension is not made of letters and digits");
  }
  for (const RecordInfo& face : info.faces) check_outline(face, info.width, info.height);
}

PhotoFields photo_fields(const PhotoInfo& info, std::size_t header_bytes, std::size_t file_bytes) {
  return {.magic = padded<8>(kSealedPhotoMagic),
          .version = kPhotoVersion,
          .scheme = static_cast<std::uint8_t>(info.scheme),
          .mask = info.mask,
          .faces = static_cast<std::uint32_t>(info.faces.size()),
          .width = info.width,
          .height = info.height,
          .header_bytes = static_cast<std::uint32_t>(header_bytes),
          .file_bytes = static_cast<std::uint32_t>(file_bytes),
          .extension = padded<16>(info.extension),
          .picture = info.picture};
}

PhotoParts split_photo(Bytes sealed) try {
  Bytes rest = sealed;
  const auto fields = take_fields<PhotoFields>(rest);
  const Scheme scheme = known_scheme(fields.version, kPhotoVersion, fields.scheme);
  const Sizes& sizes = suite(scheme).sizes();
  const std::size_t recipients = fields.header_bytes / sizes.per_recipient;
  if (recipients == 0 || recipients > sizes.max_recipients || fields.faces > kMaxPhotoFaces) {
    throw Error("it claims too many faces or recipients, or no recipient");
  }
  const auto& name = fields.extension;
  PhotoInfo info{scheme,
                 fields.width,
                 fields.height,
                 fields.mask,
                 {name.begin(), std::ranges::find(name, 0)},
                 fields.picture};
  for (std::uint32_t i = 0; i < fields.faces; ++i) {
    const auto face = take_fields<PhotoFaceFields>(rest);
    info.faces.push_back({.track = face.track,
                          .rect = face.rect,
                          .shape = static_cast<MaskShape>(std::min(face.shape, 255U))});
  }
  check_photo(info, fields.file_bytes);
  const PhotoFields again = photo_fields(info, sizes.header(recipients), fields.file_bytes);
  if (!std::ranges::equal(bytes_of(again), bytes_of(fields))) throw Error("a fixed field differs");
  if (rest.size() != std::size_t{fields.header_bytes} + fields.file_bytes + kTagBytes) {
    throw Error("its length is not what its fields say");
  }
  const Bytes file = rest.subspan(fields.header_bytes);
  return {std::move(info), rest.first(fields.header_bytes),
          sealed.first(sealed.size() - file.size()), file};
} catch (const Error& error) {
  throw Refused(fmt::format("its sealed data has been altered or damaged: {}", error.what()));
}

}  // namespace

std::size_t sealed_photo_bytes(std::span<const PublicKey> recipients, std::size_t faces,
                               std::size_t file_bytes) {
  const std::vector<PublicKey> keys = distinct_recipients(recipients);
  return sizeof(PhotoFields) + faces * sizeof(PhotoFaceFields) +
         suite(keys.front().scheme()).sizes().header(keys.size()) + file_bytes + kTagBytes;
}

std::vector<std::uint8_t> seal_photo(std::span<const PublicKey> recipients, PhotoInfo info,
                                     Bytes file) {
  check_photo(info, file.size());
  const RecordingSecret secret = RecordingSecret::fresh(distinct_recipients(recipients));
  info.scheme = secret.scheme();
  std::vector<std::uint8_t> sealed(sealed_photo_bytes(recipients, info.faces.size(), file.size()));
  auto out = sealed.begin();
  const auto put = [&](Bytes bytes) { out = std::ranges::copy(bytes, out).out; };
  put(bytes_of(photo_fields(info, secret.header().size(), file.size())));
  for (const RecordInfo& face : info.faces) {
    put(bytes_of(PhotoFaceFields{face.track, face.rect, static_cast<std::uint32_t>(face.shape)}));
  }
  put(secret.header());
  gcm_seal(secret.photo_key({sealed.begin(), out}), file, {out, sealed.end()});
  kernels::declassify(sealed.data(), sealed.size());  // ciphertext
  return sealed;
}

PhotoInfo parse_sealed_photo(Bytes sealed) { return split_photo(sealed).info; }

kernels::SecretVector<std::uint8_t> open_photo(std::span<const SecretKey> keys, Bytes sealed) {
  if (keys.empty()) throw UsageError("opening a photo takes a secret key");
  const PhotoParts parts = split_photo(sealed);
  for (const SecretKey& key : keys) {
    if (key.public_key().scheme() != parts.info.scheme) continue;
    const std::optional<RecordingSecret> secret = RecordingSecret::open(key, parts.header);
    if (!secret) continue;
    kernels::SecretVector<std::uint8_t> file(parts.file.size() - kTagBytes);
    if (gcm_open(secret->photo_key(parts.clear), parts.file, file)) return file;
    throw Refused("its sealed data has been altered or damaged");
  }
  throw Refused(fmt::format(
      "wrong key: the photo was sealed for another {} key, or its header has been altered",
      name(parts.info.scheme)));
}

}  // namespace faceveil::host
