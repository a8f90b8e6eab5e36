// Both ends of the exchange. A question is a Header and then an array; an answer is an array.
#include "host/gallery/key_holder.hpp"

#include <algorithm>

#include "host/gallery/decryptor.hpp"
#include "host/gallery/requests.hpp"

namespace faceveil {
namespace {

using host::idface::Ciphertext;
using host::idface::Hit;

enum class Kind : std::uint32_t { Best = 1, Reencrypt };

struct Header {
  host::Checksum tag{};
  Kind kind = Kind::Best;
  std::int32_t least = 0;
  std::uint64_t each = 0, top = 0;
  host::idface::Slots kept;
};

struct Found {
  std::uint64_t slot;
  std::uint32_t group;
  std::int32_t score;

  bool operator==(const Found&) const = default;
};

// So that an answer that was cut short does not read as "no match".
constexpr Found kEnd = {~std::uint64_t{0}, ~std::uint32_t{0}, 0};

host::Checksum tag_of(const GallerySettings& settings) {
  return host::checksum(GallerySettings{settings.key, settings.encoding}.text(), {});
}

void require_sound(bool sound) {
  if (!sound) throw Error("a message between the gallery and its key holder is damaged");
}

std::string pack(const Header& header, std::string_view items) {
  return std::string(host::as_text(std::span(&header, 1))).append(items);
}

template <class T>
std::vector<T> unpack(std::string_view bytes) {
  require_sound(bytes.size() % sizeof(T) == 0);
  std::vector<T> items(bytes.size() / sizeof(T));
  std::ranges::copy(bytes, reinterpret_cast<char*>(items.data()));
  return items;
}

}  // namespace

struct KeyHolder::Impl {
  host::Checksum tag;
  host::ItemFormat format;
  host::Decryptor decryptor;
};

KeyHolder::KeyHolder(Engine& engine, const GallerySecretKey& key, const GallerySettings& settings) {
  host::require_key("the gallery", settings, key);
  impl_.reset(new Impl{tag_of(settings), host::ItemFormat(settings), {engine, key, settings}});
}

std::string KeyHolder::answer(std::string_view question) const {
  require_sound(question.size() >= sizeof(Header));
  const Header header = unpack<Header>(question.substr(0, sizeof(Header)))[0];
  const std::string_view items = question.substr(sizeof(Header));
  if (header.tag != impl_->tag) {
    throw Refused("the key holder has another key or encoding than the gallery's");
  }
  if (header.kind == Kind::Best) {
    require_sound(header.each > 0 && items.size() % impl_->format.bytes == 0 &&
                  items.size() / impl_->format.bytes % header.each == 0);
    std::vector<Found> found;
    for (std::uint32_t group = 0;
         const auto& hits : impl_->decryptor.best(items, header.each, header.top, header.least)) {
      for (const Hit& hit : hits) found.push_back({hit.slot, group, hit.score});
      ++group;
    }
    found.push_back(kEnd);
    return std::string(host::as_text(found));
  }
  require_sound(header.kind == Kind::Reencrypt && impl_->decryptor.columns() != nullptr);
  std::vector<Ciphertext> masked = unpack<Ciphertext>(items);
  impl_->decryptor.reencrypt(header.kept, masked);
  return std::string(host::as_text(masked));
}

namespace host {

KeyHolderClient::KeyHolderClient(const GallerySettings& settings, AskKeyHolder ask)
    : tag_(tag_of(settings)), format_(settings), ask_(std::move(ask)) {}

std::vector<std::vector<Hit>> KeyHolderClient::best(std::string_view items, std::size_t each,
                                                    std::size_t top, int least) const {
  const std::size_t bytes = each * format_.bytes;
  std::vector<std::vector<Hit>> hits(items.size() / bytes);
  const auto found = unpack<Found>(ask_(pack({tag_, Kind::Best, least, each, top}, items)));
  require_sound(!found.empty() && found.back() == kEnd);
  for (const auto& [place, group, score] : std::span(found).first(found.size() - 1)) {
    require_sound(group < hits.size() && score > kAnyScore &&
                  format_.wants(items.substr(group * bytes, bytes), place));
    require_sound(hits[group].empty() || hits[group].back().score >= score);
    hits[group].push_back({place, score});
  }
  return hits;
}

void KeyHolderClient::reencrypt(const idface::Slots& kept, std::span<Ciphertext> masked) const {
  const auto fresh = unpack<Ciphertext>(
      ask_(pack({.tag = tag_, .kind = Kind::Reencrypt, .kept = kept}, as_text(masked))));
  require_sound(fresh.size() == masked.size());
  std::ranges::copy(fresh, masked.begin());
}

}  // namespace host
}  // namespace faceveil
