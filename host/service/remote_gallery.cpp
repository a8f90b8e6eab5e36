// The client: it encodes and encrypts, so that no face leaves it in the clear.
#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "faceveil/fit.hpp"
#include "faceveil/service.hpp"
#include "faceveil/templates.hpp"
#include "health.grpc.pb.h"
#include "host/gallery/plain.hpp"
#include "host/gallery/requests.hpp"
#include "host/service/client.hpp"
#include "host/service/endorsement.hpp"
#include "host/service/envelope.hpp"
#include "host/service/protocol.hpp"
#include "matching.grpc.pb.h"

namespace faceveil {
namespace service {
namespace {

using Stub = v1::Gallery::Stub;

// A search is cut into calls of about this many comparisons, so that each fits its deadline.
constexpr std::uint64_t kComparisonsPerCall = 1'000'000, kIdFaceComparisonsPerCall = 64'000'000;
// More than the tag, and than the framing of a request or of an id.
constexpr std::size_t kFramingBytes = 64;

void refuse_key_holders_options(const MatchOptions& options) {
  if (options.threshold || options.scores) {
    throw UsageError("a server takes no threshold and gives no scores: its key server decides");
  }
}

struct Prepared {
  host::PlainRows plain;
  std::size_t count;
  std::string envelope_key;
};

class RemoteGallery final : public Gallery {
 public:
  RemoteGallery(Engine& engine, const std::string& address, const ClientOptions& options)
      : address_(address),
        timeout_(options.timeout),
        pinned_(options.expected_key),
        channel_(address, client_identity(options), Role::GalleryServer),
        described_(call(&Stub::Describe, v1::DescribeRequest())),
        settings_(GallerySettings::parse(described_.settings())) {
    if (settings_.key.scheme() != GalleryScheme::IdFace) {
      encryptor_.emplace(engine, settings_.key, settings_.encoding.bits());
    }
    if (options.expected_key && *options.expected_key != settings_.key) {
      throw Refused(fmt::format("{} names the key {}, not the expected {}; no face was sent",
                                address, settings_.key.fingerprint(),
                                options.expected_key->fingerprint()));
    }
  }

  const GallerySettings& settings() const override { return settings_; }

  GallerySize size() override {
    const auto reply = call(&Stub::Count, v1::CountRequest());
    return {reply.ids(), reply.templates()};
  }

  std::vector<Enrolled> list() override {
    std::vector<Enrolled> all;
    const auto read = [&](const auto& channel, grpc::ClientContext& context) {
      Stub stub(channel);
      const auto stream = stub.List(&context, {});
      for (v1::ListReply reply; stream->Read(&reply);) {
        for (const auto& entry : reply.entries()) all.push_back({entry.id(), entry.templates()});
      }
      return stream->Finish();
    };
    translated(address_, [&] { channel_.run(deadline(), read); });
    return all;
  }

  void enroll(const Embeddings& rows, std::span<const std::string> given_ids,
              const GalleryProgress& progress) override {
    const std::vector<std::string> ids = host::ids_for(rows, given_ids, IdUse::New);
    const std::uint64_t most = described_.max_enrolment_bytes() / enrolment_row_bytes(settings_);
    if (ids.size() > most) {
      throw Error(fmt::format("{} has {} rows, and {} enrols {} at once (its `max_enrolment`)",
                              rows.source(), ids.size(), address_, most));
    }
    if (ids.empty()) return;
    const Prepared prepared = prepare(settings_.encoding, rows);
    bool all_sent = false;
    const auto write = [&](const auto& channel, grpc::ClientContext& context) {
      Stub stub(channel);
      v1::EnrollReply reply;
      const auto stream = stub.Enroll(&context, &reply);
      // An exception leaves the call to be cancelled, and nothing is stored.
      in_batches(prepared, batch(), progress,
                 [&](std::size_t first, std::size_t end, auto ciphertexts) {
                   v1::EnrollRequest request;
                   request.set_tag(described_.tag());
                   request.set_templates(std::move(ciphertexts));
                   request.mutable_ids()->Add(ids.begin() + first, ids.begin() + end);
                   request.set_last(end == ids.size());
                   const bool written = stream->Write(request);
                   all_sent = written && request.last();
                   return written;
                 });
      stream->WritesDone();
      return stream->Finish();
    };
    translated(address_, [&] {
      all_or_none("rows are enrolled", [&] { channel_.run(deadline(), write); }, all_sent);
    });
  }

  std::uint64_t remove(std::span<const std::string> ids) override {
    v1::RemoveRequest request;
    for (const std::string& id : ids) request.add_ids(canonical_id(id, IdUse::Lookup));
    // It is all or nothing, and so cannot be cut to fit.
    if (request.ByteSizeLong() > described_.max_request_bytes()) {
      throw Error(fmt::format("{} takes {} bytes at once, by its `max_request`; remove fewer ids",
                              address_, described_.max_request_bytes()));
    }
    v1::RemoveReply reply;
    translated(address_, [&] {
      all_or_none("ids are removed",
                  [&] { reply = channel_.call(&Stub::Remove, request, deadline()); });
    });
    return reply.templates();
  }

  void unlock(std::span<const std::string> ids, std::span<const std::string> clients) override {
    v1::UnlockRequest request;
    for (const std::string& id : ids) request.add_ids(canonical_id(id, IdUse::Lookup));
    for (const std::string& client : clients) {
      if (!is_identity_name(client)) {
        throw UnknownId(fmt::format("{:?} is no client's name, so nothing was unlocked", client));
      }
      request.add_clients(client);
    }
    call(&Stub::Unlock, request);
  }

  std::vector<Match> verify(const Embeddings& probes, std::span<const std::string> given_ids,
                            const MatchOptions& options) override {
    refuse_key_holders_options(options);
    if (options.beta) throw UsageError("`beta` is for identify");
    const std::vector<std::string> ids = host::ids_for(probes, given_ids, IdUse::Lookup);
    check_rate(probes);
    std::vector<Match> results;
    const auto ask = [&](std::size_t first, std::size_t end, std::string ciphertexts) {
      v1::VerifyRequest request;
      request.set_tag(described_.tag());
      request.set_probes(std::move(ciphertexts));
      request.mutable_ids()->Add(ids.begin() + first, ids.begin() + end);
      const auto reply = call(&Stub::Verify, request);
      if (!reply.unknown().empty()) {
        const std::size_t row = first + reply.unknown(0);
        require_sound(row < end);
        throw UnknownId(
            fmt::format("{}: '{}' is not enrolled at {}", probes.where(row), ids[row], address_));
      }
      require_sound(first + reply.matches_size() == end);
      for (const bool match : reply.matches()) {
        results.push_back({results.size(), ids[results.size()], match});
      }
      return true;
    };
    in_batches(prepare(settings_.encoding.for_probes(), probes), batch(), options.progress, ask);
    return results;
  }

  std::vector<Match> identify(const Embeddings& probes, const MatchOptions& options) override {
    refuse_key_holders_options(options);
    check_rate(probes);
    std::vector<Match> results;
    const auto ask = [&](std::size_t probe, std::size_t end, std::string ciphertexts) {
      v1::IdentifyRequest request;
      request.set_tag(described_.tag());
      request.set_probes(std::move(ciphertexts));
      request.set_top(std::min(options.top, kMaxTop + 1));
      request.set_beta(options.beta.value_or(0));
      const auto reply = call(&Stub::Identify, request);
      require_sound(probe + reply.probes_size() == end);
      for (const auto& found : reply.probes()) {
        if (found.ids().empty()) results.push_back({probe});
        for (const std::string& id : found.ids()) results.push_back({probe, id, true});
        ++probe;
      }
      return true;
    };
    const std::size_t fitting = (encryptor_ ? kComparisonsPerCall : kIdFaceComparisonsPerCall) /
                                std::max<std::uint64_t>(1, size().templates);
    const std::size_t answerable =
        kMaxReplyBytes / (std::clamp<std::size_t>(options.top, 1, kMaxTop) * (kMaxIdBytes + 8));
    in_batches(prepare(settings_.encoding.for_probes(options.beta), probes),
               std::clamp<std::size_t>(std::min(fitting, answerable), 1, batch()), options.progress,
               ask);
    return results;
  }

 private:
  Deadline deadline() const { return Clock::now() + timeout_; }

  template <class Request, class Reply>
  Reply call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Reply*),
             const Request& request) const {
    return translated(address_, [&] { return channel_.call(method, request, deadline()); });
  }

  // A change whose answer is lost may have been made.
  template <class Change>
  static void all_or_none(std::string_view outcome, Change change, const bool& sent = true) {
    try {
      change();
    } catch (const CallError& error) {
      if (!sent) throw;
      if (error.code() != Code::UNAVAILABLE && error.code() != Code::DEADLINE_EXCEEDED) throw;
      throw CallError(error.code(),
                      fmt::format("{}; either all {} or none, so list the ids before you try again",
                                  error.what(), outcome));
    }
  }

  void require_sound(bool sound) const {
    if (!sound) throw Error(fmt::format("{}: the answer does not fit the question", address_));
  }

  void check_rate(const Embeddings& probes) const {
    const std::uint64_t most = described_.probes_per_minute();
    if (most == 0 || probes.rows() <= most) return;
    throw Error(
        fmt::format("{} has {} probes, and {} takes {} a minute; split the file, or raise "
                    "the server's `rate`",
                    probes.source(), probes.rows(), address_, most));
  }

  // Rows to a request.
  std::size_t batch() const {
    const std::size_t each = encryptor_ ? settings_.ciphertext_bytes() : settings_.encoding.bytes();
    const std::size_t allowed =
        (described_.max_request_bytes() - kEnvelopeBytes) / (each + kMaxIdBytes + kFramingBytes);
    return std::max<std::size_t>(1, std::min(kBatchBytes / each, allowed));
  }

  // Anyone can name the expected key, so its holder must endorse each new envelope key.
  std::string fetch_envelope_key() const {
    v1::EnvelopeRequest request;
    std::string key = call(&Stub::Envelope, request).key();
    if (!pinned_) return key;
    if (const std::lock_guard lock(endorsed_mutex_); key == endorsed_) return key;
    const EnvelopeChallenge challenge(settings_.key);
    request.set_challenge(challenge.ciphertext());
    if (!challenge.endorses(key, call(&Stub::Envelope, request).endorsement())) {
      throw Refused(fmt::format(
          "{} names the key {}, but its holder does not endorse the key that faces would be sealed "
          "to; no face was sent. Servers older than this client cannot, so upgrade them first",
          address_, settings_.key.fingerprint()));
    }
    const std::lock_guard lock(endorsed_mutex_);
    endorsed_ = key;
    return key;
  }

  // All rows are encoded first, so that a bad one stops the call before anything is sent.
  Prepared prepare(const Encoding& encoding, const Embeddings& rows) const {
    require_fit(profile_of(settings_.encoding), rows);
    return {{encoding, rows}, rows.rows(), encryptor_ ? "" : fetch_envelope_key()};
  }

  // Calls send(first, end, ciphertexts) for each batch, while that returns true. Progress is told
  // only while it can still cancel.
  template <class Send>
  void in_batches(const Prepared& rows, std::size_t batch, const GalleryProgress& progress,
                  Send send) const {
    const std::size_t each = settings_.encoding.bytes();
    for (std::size_t first = 0; first < rows.count; first += batch) {
      if (progress) progress(first, rows.count);
      const std::size_t count = std::min(batch, rows.count - first);
      const auto some = rows.plain.bytes().subspan(first * each, count * each);
      if (!send(first, first + count,
                encryptor_ ? std::string(as_text(encryptor_->encrypt(some)))
                           : seal_envelope(as_bytes(rows.envelope_key), some))) {
        return;
      }
    }
  }

  std::string address_;
  std::chrono::seconds timeout_;
  bool pinned_;
  mutable std::mutex endorsed_mutex_;
  mutable std::optional<std::string> endorsed_;
  Channel channel_;
  v1::DescribeReply described_;
  GallerySettings settings_;
  std::optional<TemplateEncryptor> encryptor_;  // none for idface
};

}  // namespace
}  // namespace service

std::unique_ptr<Gallery> connect_gallery(Engine& engine, const std::string& address,
                                         const ClientOptions& options) {
  return std::make_unique<service::RemoteGallery>(engine, address, options);
}

bool is_serving(const std::string& address, Role server, const ClientOptions& options) {
  using namespace service;
  const Channel channel(address, client_identity(options), server);
  namespace health = grpc::health::v1;
  health::FaceveilQuestion question;
  question.set_service(server == Role::KeyServer ? kKeysService : kGalleryService);
  return translated(address, [&] {
    return channel
               .call(&health::faceveil::Health::Stub::Check, question,
                     Clock::now() + options.timeout)
               .status() == 1;
  });
}

}  // namespace faceveil
