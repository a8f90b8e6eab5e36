#include "host/recording/sealed_photo.hpp"

#include <fmt/format.h>

#include <cctype>

#include "faceveil/error.hpp"
#include "host/base/gcm.hpp"
#include "host/base/sha256.hpp"
#include "host/recording/secret.hpp"

namespace faceveil::host {
namespace {

constexpr std::uint8_t kPhotoVersion = 1, kMasks = 4;
constexpr std::uint32_t kMaxPhotoSide = 65535;

struct PhotoFields {
  static constexpr std::uint8_t kDerived = 1, kSigned = 2;

  std::array<std::uint8_t, 8> magic;
  std::uint8_t version, scheme, mask, flags;
  std::uint32_t faces, width, height, header_bytes, file_bytes;
  std::array<std::uint8_t, 16> extension;
  Digest picture;
};

struct PhotoFaceFields {
  std::uint32_t track;
  Rect rect;
  std::uint16_t shape, state;
};

struct PhotoProofFields {
  Digest commitment, masked_salt;
  std::uint32_t signature_bytes;
};

static_assert(sizeof(PhotoFields) == 80 && std::has_unique_object_representations_v<PhotoFields>);
static_assert(sizeof(PhotoFaceFields) == 24);

struct PhotoParts {
  PhotoInfo info;
  Digest masked_salt;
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
  if (info.signature.size() > kMaxStatementBytes) throw Error("the signature is too long");
  for (const RecordInfo& face : info.faces) {
    check_outline(face, info.width, info.height);
    if (info.is_derived == (face.state == FaceState::Original))
      throw Error("a face's state is not its photo's");
  }
}

PhotoFields photo_fields(const PhotoInfo& info, std::size_t header_bytes, std::size_t file_bytes) {
  return {.magic = padded<8>(kSealedPhotoMagic),
          .version = kPhotoVersion,
          .scheme = static_cast<std::uint8_t>(info.scheme),
          .mask = info.mask,
          .flags = static_cast<std::uint8_t>((info.is_derived ? PhotoFields::kDerived : 0) |
                                             (info.signature.empty() ? 0 : PhotoFields::kSigned)),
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
                          .shape = static_cast<MaskShape>(std::min<int>(face.shape, 255)),
                          .state = static_cast<FaceState>(std::min<int>(face.state, 255))});
  }
  info.is_derived = (fields.flags & PhotoFields::kDerived) != 0;
  PhotoProofFields proof{};
  if ((fields.flags & PhotoFields::kSigned) != 0) proof = take_fields<PhotoProofFields>(rest);
  const Bytes signature = take_bytes(rest, proof.signature_bytes);
  info.commitment = proof.commitment;
  info.signature.assign(signature.begin(), signature.end());
  check_photo(info, fields.file_bytes);
  const PhotoFields again = photo_fields(info, sizes.header(recipients), fields.file_bytes);
  if (!std::ranges::equal(bytes_of(again), bytes_of(fields))) throw Error("a fixed field differs");
  if (rest.size() != std::size_t{fields.header_bytes} + fields.file_bytes + kTagBytes) {
    throw Error("its length is not what its fields say");
  }
  const Bytes file = rest.subspan(fields.header_bytes);
  return {std::move(info), proof.masked_salt, rest.first(fields.header_bytes),
          sealed.first(sealed.size() - file.size()), file};
} catch (const Error& error) {
  throw Refused(fmt::format("its sealed data has been altered or damaged: {}", error.what()));
}

}  // namespace

Digest commitment_to(const SecretDigest& salt, std::string_view extension, Bytes file) {
  Digest digest =
      Sha256().add(kOriginalDomain).add(salt).add(padded<16>(extension)).add(file).finish();
  kernels::declassify(digest.data(), digest.size());  // its salt hides the file
  return digest;
}

Digest signed_part_of(const PhotoInfo& info) {
  Sha256 hash;
  hash.add(bytes_of(info.width))
      .add(bytes_of(info.height))
      .add(bytes_of(info.mask))
      .add(info.commitment);
  for (const RecordInfo& face : info.faces)
    hash.add(bytes_of(face.track)).add(bytes_of(face.rect)).add(bytes_of(face.shape));
  return hash.finish();
}

std::size_t sealed_photo_bytes(std::span<const PublicKey> recipients, std::size_t faces,
                               std::size_t file_bytes, std::size_t signature_bytes) {
  const std::vector<PublicKey> keys = distinct_recipients(recipients);
  return sizeof(PhotoFields) + faces * sizeof(PhotoFaceFields) +
         (signature_bytes == 0 ? 0 : sizeof(PhotoProofFields) + signature_bytes) +
         suite(keys.front().scheme()).sizes().header(keys.size()) + file_bytes + kTagBytes;
}

std::vector<std::uint8_t> seal_photo(std::span<const PublicKey> recipients, PhotoInfo info,
                                     Bytes file, const SecretDigest& salt) {
  check_photo(info, file.size());
  const RecordingSecret secret = RecordingSecret::fresh(distinct_recipients(recipients));
  info.scheme = secret.scheme();
  std::vector<std::uint8_t> sealed;
  sealed.reserve(
      sealed_photo_bytes(recipients, info.faces.size(), file.size(), info.signature.size()));
  append(sealed, {bytes_of(photo_fields(info, secret.header().size(), file.size()))});
  for (const RecordInfo& face : info.faces) {
    append(sealed,
           {bytes_of(PhotoFaceFields{face.track, face.rect, static_cast<std::uint16_t>(face.shape),
                                     static_cast<std::uint16_t>(face.state)})});
  }
  if (!info.signature.empty()) {
    const PhotoProofFields proof{info.commitment, masked_salt(secret.photo_key({}), salt),
                                 static_cast<std::uint32_t>(info.signature.size())};
    append(sealed, {bytes_of(proof), info.signature});
  }
  append(sealed, {secret.header()});
  const SecretDigest key = secret.photo_key(sealed);
  sealed.resize(sealed.size() + file.size() + kTagBytes);
  gcm_seal(key, file, std::span(sealed).last(file.size() + kTagBytes));
  kernels::declassify(sealed.data(), sealed.size());  // ciphertext
  return sealed;
}

PhotoInfo parse_sealed_photo(Bytes sealed) { return split_photo(sealed).info; }

std::size_t recipients_of_photo(Bytes sealed) {
  const PhotoParts parts = split_photo(sealed);
  return parts.header.size() / suite(parts.info.scheme).sizes().per_recipient;
}

PhotoSecret open_photo(std::span<const SecretKey> keys, Bytes sealed) {
  if (keys.empty()) throw UsageError("opening a photo takes a secret key");
  const PhotoParts parts = split_photo(sealed);
  for (const SecretKey& key : keys) {
    if (key.public_key().scheme() != parts.info.scheme) continue;
    const std::optional<RecordingSecret> secret = RecordingSecret::open(key, parts.header);
    if (!secret) continue;
    PhotoSecret opened{kernels::SecretVector<std::uint8_t>(parts.file.size() - kTagBytes)};
    if (!gcm_open(secret->photo_key(parts.clear), parts.file, opened.file))
      throw Refused("its sealed data has been altered or damaged");
    if (parts.info.signature.empty() || parts.info.is_derived) return opened;
    opened.salt = masked_salt(secret->photo_key({}), parts.masked_salt);
    if (commitment_to(opened.salt, parts.info.extension, opened.file) == parts.info.commitment)
      return opened;
    throw Refused("its sealed original is not the one that was signed");
  }
  throw Refused(fmt::format(
      "wrong key: the photo was sealed for another {} key, or its header has been altered",
      name(parts.info.scheme)));
}

}  // namespace faceveil::host
