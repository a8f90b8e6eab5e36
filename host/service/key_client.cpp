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

template <class Request>
Request question(std::string differences, const Search& search) {
  Request request;
  request.set_differences(std::move(differences));
  request.set_searched(search.templates);
  request.set_beta(search.beta);
  if (search.gallery_threshold) request.set_gallery_threshold(*search.gallery_threshold);
  return request;
}

}  // namespace

void require_sound(bool sound) {
  if (!sound) throw CallError(Code::INTERNAL, "the key server's answer does not fit the question");
}

KeyClient::KeyClient(const std::string& address, const Identity& identity,
                     const GallerySettings& settings, std::function<Search()> one_to_one)
    : one_to_one_(std::move(one_to_one)),
      channel_(address, identity, Role::KeyServer),
      tag_(settings_tag(settings)),
      bytes_each_(host::ItemFormat(settings).bytes),
      places_each_(host::ItemFormat(settings).places),
      batcher_(bytes_each_, kBatchBytes, kBatchesInFlight,
               [this](std::string batch, Deadline deadline) {
                 return decide(std::move(batch), one_to_one_(), deadline);
               }) {}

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

std::string KeyClient::decide(std::string differences, const Search& search,
                              Deadline deadline) const {
  const std::size_t count = differences.size() / bytes_each_;
  auto request = question<v1::DecideRequest>(std::move(differences), search);
  std::string matches = ask(&v1::Keys::Stub::Decide, "decision", request, deadline).matches();
  require_sound(matches.size() == count);
  return matches;
}

Order KeyClient::rank(std::string differences, const Search& search, Deadline deadline) const {
  const std::size_t count = differences.size() / bytes_each_ * places_each_;
  auto request = question<v1::RankRequest>(std::move(differences), search);
  const auto reply = ask(&v1::Keys::Stub::Rank, "decision", request, deadline);
  require_sound(std::ranges::all_of(reply.order(), [&](std::uint32_t i) { return i < count; }));
  require_sound(places_each_ == 1 || reply.tied_size() == reply.order_size());
  return {{reply.order().begin(), reply.order().end()}, {reply.tied().begin(), reply.tied().end()}};
}

void KeyClient::refresh(const kernels::idface::Slots& kept,
                        std::span<kernels::idface::Ciphertext> masked, const GalleryPublicKey& key,
                        Deadline deadline) const {
  const std::span bytes(reinterpret_cast<char*>(masked.data()), masked.size_bytes());
  v1::RefreshRequest request;
  request.mutable_columns()->assign(bytes.begin(), bytes.end());
  request.set_kept(kept.words, sizeof kept.words);
  request.set_key(key.fingerprint());
  const auto reply = ask(&v1::Keys::Stub::Refresh, "new ciphertexts", request, deadline);
  require_sound(reply.columns().size() == bytes.size());
  std::ranges::copy(reply.columns(), bytes.begin());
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
