#include "pipeline/sign/photo_signature.hpp"

#include "host/base/fields.hpp"
#include "host/base/sha256.hpp"
#include "host/signing/signed_message.hpp"
#include "pipeline/image/segments.hpp"
#include "pipeline/restore/photo.hpp"
#include "pipeline/run/photo_summary.hpp"

namespace faceveil {
namespace {

constexpr std::string_view kPhotoContext = "faceveil photo";

struct PhotoStatement {
  std::int64_t clock;
  host::Digest visible, fields;
};

}  // namespace

std::size_t photo_signature_bytes(const SigningKey& key) {
  return host::kSignedMessageBytes + key.impl().certificate.size() + sizeof(PhotoStatement);
}

std::vector<std::uint8_t> sign_photo(const SigningKey& key, const host::PhotoInfo& info,
                                     host::Bytes visible) {
  const PhotoStatement statement{wall_clock().time_since_epoch().count(),
                                 host::Sha256().add(visible).finish(), host::signed_part_of(info)};
  return host::sign_message(key, kPhotoContext, host::bytes_of(statement), true);
}

VideoSummary authenticate_photo(const Trust& trust, const std::vector<SecretKey>& keys,
                                const std::filesystem::path& input) {
  if (!is_concealed_photo(input))
    throw Refused("it is not signed, or its sealed data has been stripped or damaged");
  const ConcealedPhoto photo(input);
  if (photo.info.signature.empty())
    throw Refused("it is not signed, or its signature has been stripped");
  const host::SignedMessage message(photo.info.signature);
  Signer signer = host::check_messages(trust, kPhotoContext, {&message, 1});
  host::Bytes body = message.body;
  if (body.size() != sizeof(PhotoStatement)) throw Refused("its signed statement is malformed");
  const auto statement = host::take_fields<PhotoStatement>(body);
  if (statement.fields != host::signed_part_of(photo.info))
    throw Refused("it is not as it was signed: its rectangles have been changed");
  if (statement.visible !=
      host::Sha256().add(image::with_sealed_photo(image::as_bytes(photo.file), {})).finish()) {
    throw Refused("it is not as it was signed: its picture or its metadata has been changed");
  }
  if (!keys.empty()) static_cast<void>(host::open_photo(keys, photo.sealed));
  VideoSummary summary = photo_summary(photo.info, photo.file.size(), {});
  const WallTime clock{std::chrono::microseconds(statement.clock)};
  summary.authenticity =
      Authenticity{std::move(signer), 0, 1, clock, clock, !keys.empty() && !photo.info.is_derived};
  return summary;
}

}  // namespace faceveil
