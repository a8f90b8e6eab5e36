#include "host/service/key_client.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "matching.grpc.pb.h"

namespace faceveil::service {
namespace {

// One batch travels while another is decrypted.
constexpr int kBatchesInFlight = 2;
// A client's deadline may be longer than the key server allows, and would fail its whole batch.
constexpr std::chrono::seconds kLongestQuestion{60};

// Under the masked protocol, the distances that the key server sees in a random order at a time.
constexpr std::size_t kShuffled = 1000, kShuffledBytes = 8'000'000;

}  // namespace

void require_sound(bool sound) {
  if (!sound) throw CallError(Code::INTERNAL, "the key server's answer does not fit the question");
}

KeyClient::KeyClient(Engine& engine, const Channel& channel, const GallerySettings& settings,
                     Protocol protocol, std::function<Search()> one_to_one)
    : engine_(engine),
      channel_(channel),
      settings_(settings),
      one_to_one_(std::move(one_to_one)),
      masked_(protocol == Protocol::Masked && settings.key.scheme() != GalleryScheme::IdFace),
      tag_(settings_tag(settings)),
      differences_(settings),
      items_(settings, masked_),
      batcher_(differences_.bytes, verify_batch() * differences_.bytes, kBatchesInFlight,
               [this](std::string batch, Deadline deadline) {
                 Items items = prepare(std::move(batch), deadline);
                 return decide(items, one_to_one_(), deadline);
               }) {}

std::size_t KeyClient::verify_batch() const {
  return std::min(kBatchBytes / differences_.bytes, masked_ ? kShuffled : SIZE_MAX);
}

std::size_t KeyClient::search_batch() const {
  return masked_ ? std::min(kShuffled, kShuffledBytes / differences_.bytes) : verify_batch();
}

template <class Request>
Request KeyClient::question(std::string items, const Search& search) const {
  Request request;
  request.set_differences(std::move(items));
  request.set_masked(masked_);
  request.set_searched(search.templates);
  request.set_beta(search.beta);
  if (search.gallery_threshold) request.set_gallery_threshold(*search.gallery_threshold);
  return request;
}

template <class Method, class Request>
auto KeyClient::ask(Method method, const char* wanted, Request& request, Deadline deadline) const {
  request.set_tag(tag_);
  try {
    return channel_.call(method, request, std::min(deadline, Clock::now() + kLongestQuestion));
  } catch (const CallError& error) {
    // If the key server refuses this server, that is not the client's refusal.
    const bool kept = !one_to_one_ || error.code() == Code::DEADLINE_EXCEEDED ||
                      error.code() == Code::FAILED_PRECONDITION;
    throw CallError(kept ? error.code() : Code::UNAVAILABLE,
                    fmt::format("the key server gave no {}: {}", wanted, error.what()));
  }
}

std::string KeyClient::verify(std::string differences, Deadline deadline) {
  return batcher_.submit(std::move(differences), deadline);
}

KeyClient::Items KeyClient::prepare(std::string differences, Deadline deadline) const {
  if (!masked_) return {std::move(differences)};
  const host::Masks masks(settings_.encoding.bits(), differences.size() / differences_.bytes);
  masks.flip(settings_.format(),
             {reinterpret_cast<std::uint8_t*>(differences.data()), differences.size()});
  std::unique_lock lock(unmasker_mutex_);
  std::shared_ptr<const host::Unmasker> unmasker = unmasker_;
  lock.unlock();

  v1::MaskRequest request;
  request.set_differences(std::move(differences));
  request.set_wants_key(!unmasker);
  const auto reply = ask(&v1::Keys::Stub::Mask, "decision", request, deadline);
  if (!unmasker) {
    unmasker = std::make_shared<host::Unmasker>(engine_, settings_.encoding.bits(), reply.key());
    lock.lock();
    unmasker_ = unmasker;
    lock.unlock();
  }
  auto [bytes, places] = unmasker->distances(masks, reply.bits());
  return {std::move(bytes), std::move(places)};
}

std::string KeyClient::decide(Items& items, const Search& search, Deadline deadline) const {
  auto request = question<v1::DecideRequest>(std::move(items.bytes), search);
  request.set_trial(search.trial);
  const auto reply = ask(&v1::Keys::Stub::Decide, "decision", request, deadline);
  items.bytes = std::move(*request.mutable_differences());
  require_sound(reply.matches().size() == items.bytes.size() / items_.bytes);
  std::string matches = reply.matches();
  for (std::size_t i = 0; i < items.places.size(); ++i)
    matches[i] = reply.matches()[items.places[i]];
  return matches;
}

void KeyClient::check_ready(const Search& search, Deadline deadline) const {
  Items none;
  decide(none, search, deadline);
}

Order KeyClient::rank(std::string items, const Search& search, Deadline deadline) const {
  const std::size_t count = items.size() / items_.bytes * items_.places;
  auto request = question<v1::RankRequest>(std::move(items), search);
  const auto reply = ask(&v1::Keys::Stub::Rank, "decision", request, deadline);
  require_sound(std::ranges::all_of(reply.order(), [&](std::uint32_t i) { return i < count; }));
  require_sound(items_.places == 1 || reply.tied_size() == reply.order_size());
  return {{reply.order().begin(), reply.order().end()}, {reply.tied().begin(), reply.tied().end()}};
}

std::string KeyClient::refreshed(v1::RefreshRequest request, const GalleryPublicKey& key,
                                 std::size_t bytes, Deadline deadline) const {
  request.set_key(key.fingerprint());
  auto reply = ask(&v1::Keys::Stub::Refresh, "new ciphertexts", request, deadline);
  require_sound(reply.columns().size() == bytes);
  return std::move(*reply.mutable_columns());
}

void KeyClient::rekey(std::span<const std::uint8_t> old, std::span<std::uint8_t> out,
                      const GalleryPublicKey& key, Deadline deadline) const {
  const std::size_t bits = settings_.encoding.bits();
  const host::Masks masks(bits, old.size() / differences_.bytes);
  std::vector<std::uint8_t> masked(old.begin(), old.end());
  masks.flip(settings_.format(), masked);
  v1::RefreshRequest request;
  request.set_columns(std::string(as_text(masked)));
  std::ranges::copy(refreshed(std::move(request), key, out.size(), deadline), out.begin());
  masks.flip({key.scheme(), bits}, out);
}

void KeyClient::refresh(const kernels::idface::Slots& kept,
                        std::span<kernels::idface::Ciphertext> masked, const GalleryPublicKey& key,
                        Deadline deadline) const {
  const std::span bytes(reinterpret_cast<char*>(masked.data()), masked.size_bytes());
  v1::RefreshRequest request;
  request.mutable_columns()->assign(bytes.begin(), bytes.end());
  request.set_kept(kept.words, sizeof kept.words);
  std::ranges::copy(refreshed(std::move(request), key, bytes.size(), deadline), bytes.begin());
}

std::string KeyClient::endorse(const std::string& challenge, std::string_view envelope_key,
                               Deadline deadline) const {
  v1::EndorseRequest request;
  request.set_challenge(challenge);
  request.set_envelope_key(std::string(envelope_key));
  return ask(&v1::Keys::Stub::Endorse, "endorsement of the envelope key", request, deadline)
      .endorsement();
}

}  // namespace faceveil::service
