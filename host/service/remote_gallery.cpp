// The client: it encodes and encrypts, so that no face leaves it in the clear.
#include <fmt/format.h>

#include <algorithm>
#include <deque>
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
constexpr std::uint64_t kComparisonsPerCall = 200'000, kIdFaceComparisonsPerCall = 64'000'000;
// More than the tag, and than the framing of a request or of an id.
constexpr std::size_t kFramingBytes = 64;

void refuse_key_holders_options(const MatchOptions& options) {
  if (options.threshold || options.scores) {
    throw UsageError("a server takes no threshold and gives no scores: its key server decides");
  }
}

// The gallery under one key, as its server describes it.
struct Described {
  Described(Engine& engine, v1::DescribeReply said, GallerySettings parsed)
      : reply(std::move(said)), settings(std::move(parsed)) {
    if (settings.key.scheme() != GalleryScheme::IdFace) {
      encryptor.emplace(engine, settings.key, settings.encoding.bits());
    }
  }

  // Rows to a request.
  std::size_t batch() const {
    const std::size_t each = encryptor ? settings.ciphertext_bytes() : settings.encoding.bytes();
    const std::size_t allowed =
        (reply.max_request_bytes() - kEnvelopeBytes) / (each + kMaxIdBytes + kFramingBytes);
    return std::max<std::size_t>(1, std::min(kBatchBytes / each, allowed));
  }

  v1::DescribeReply reply;
  GallerySettings settings;
  std::optional<TemplateEncryptor> encryptor;  // none for idface
};

struct Prepared {
  host::PlainRows plain;
  std::size_t count;
  // Under idface, once a batch has been sealed.
  std::string envelope_key;
  const Described* envelope_of = nullptr;
};

class RemoteGallery final : public Gallery {
 public:
  RemoteGallery(Engine& engine, const std::string& address, const ClientOptions& options)
      : engine_(engine),
        address_(address),
        timeout_(options.timeout),
        channel_(address, client_identity(options), Role::GalleryServer) {
    for (const auto& key : {options.expected_key, options.next_key}) {
      if (key) pins_.push_back(*key);
    }
    adopt(call(&Stub::Describe, v1::DescribeRequest()));
  }

  const GallerySettings& settings() const override { return latest().settings; }

  GallerySize size() override {
    const auto reply = call_under_any_key(&Stub::Count, v1::CountRequest());
    if (reply.tag() != latest().reply.tag()) adopt(call(&Stub::Describe, v1::DescribeRequest()));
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
    following_key([&](const Described&) {
      all.clear();
      translated(address_, [&] { channel_.run(deadline(), read); });
    });
    return all;
  }

  void enroll(const Embeddings& rows, std::span<const std::string> given_ids,
              const GalleryProgress& progress) override {
    const std::vector<std::string> ids = host::ids_for(rows, given_ids, IdUse::New);
    if (ids.empty()) return;
    following_key([&](const Described& gallery) { enroll_under(gallery, rows, ids, progress); });
  }

  std::uint64_t remove(std::span<const std::string> ids) override {
    v1::RemoveRequest request;
    for (const std::string& id : ids) request.add_ids(canonical_id(id, IdUse::Lookup));
    // It is all or nothing, and so cannot be cut to fit.
    if (const std::uint64_t most = latest().reply.max_request_bytes();
        request.ByteSizeLong() > most) {
      throw Error(fmt::format("{} takes {} bytes at once, by its `max_request`; remove fewer ids",
                              address_, most));
    }
    return change(&Stub::Remove, request, "ids are removed").templates();
  }

  void remove_template(const std::string& id, std::uint64_t number) override {
    v1::RemoveTemplateRequest request;
    request.set_id(canonical_id(id, IdUse::Lookup));
    request.set_number(number);
    change(&Stub::RemoveTemplate, request, "of it is removed");
  }

  void rename(const std::string& from, const std::string& to) override {
    v1::RenameRequest request;
    request.set_from(canonical_id(from, IdUse::Lookup));
    request.set_to(canonical_id(to, IdUse::New));
    change(&Stub::Rename, request, "its templates are renamed");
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
    call_under_any_key(&Stub::Unlock, request);
  }

  std::vector<Match> verify(const Embeddings& probes, std::span<const std::string> given_ids,
                            const MatchOptions& options) override {
    refuse_key_holders_options(options);
    if (options.beta) throw UsageError("`beta` is for identify");
    const std::vector<std::string> ids = host::ids_for(probes, given_ids, IdUse::Lookup);
    check_rate(probes);
    std::vector<Match> results;
    const auto ask = [&](v1::VerifyRequest request, std::size_t first, std::size_t end) {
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
    };
    in_batches<v1::VerifyRequest>(prepare(settings().encoding.for_probes(), probes), SIZE_MAX,
                                  options.progress, ask);
    return results;
  }

  std::vector<Match> identify(const Embeddings& probes, const MatchOptions& options) override {
    refuse_key_holders_options(options);
    check_rate(probes);
    std::vector<Match> results;
    bool incomplete = false;
    const auto ask = [&](v1::IdentifyRequest request, std::size_t probe, std::size_t end) {
      request.set_top(std::min(options.top, kMaxTop + 1));
      request.set_beta(options.beta.value_or(0));
      const auto reply = call(&Stub::Identify, request);
      require_sound(probe + reply.probes_size() == end);
      incomplete = incomplete || reply.incomplete();
      for (const auto& found : reply.probes()) {
        if (found.ids().empty()) results.push_back({probe});
        for (const std::string& id : found.ids()) results.push_back({probe, id, true});
        ++probe;
      }
    };
    const std::size_t fitting =
        (latest().encryptor ? kComparisonsPerCall : kIdFaceComparisonsPerCall) /
        std::max<std::uint64_t>(1, size().templates);
    const std::size_t answerable =
        kMaxReplyBytes / (std::clamp<std::size_t>(options.top, 1, kMaxTop) * (kMaxIdBytes + 8));
    in_batches<v1::IdentifyRequest>(prepare(settings().encoding.for_probes(options.beta), probes),
                                    std::max<std::size_t>(std::min(fitting, answerable), 1),
                                    options.progress, ask);
    if (incomplete && options.on_incomplete) {
      options.on_incomplete();
    } else if (incomplete && !std::ranges::all_of(results, &Match::match)) {
      throw Refused(
          "damaged templates were not searched, so a face that matched nobody may be enrolled; "
          "'faceveil-match check' on the gallery's file names them");
    }
    return results;
  }

 private:
  Deadline deadline() const { return Clock::now() + timeout_; }

  template <class Request, class Reply>
  Reply call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Reply*),
             const Request& request) const {
    return translated(address_, [&] { return channel_.call(method, request, deadline()); });
  }

  const Described& latest() const {
    const std::lock_guard lock(mutex_);
    return described_.back();
  }

  void adopt(v1::DescribeReply reply) {
    GallerySettings next = GallerySettings::parse(reply.settings());
    if (!pins_.empty() && std::ranges::find(pins_, next.key) == pins_.end()) {
      throw Refused(fmt::format("{} names the key {}, not the expected {}; no face was sent",
                                address_, next.key.fingerprint(), pins_.back().fingerprint()));
    }
    const std::lock_guard lock(mutex_);
    if (!described_.empty() && described_.back().reply.tag() == reply.tag()) return;
    if (!described_.empty() && described_.back().settings.encoding != next.encoding) {
      throw Refused(address_ + " now has a gallery with another encoding; connect again");
    }
    described_.emplace_back(engine_, std::move(reply), std::move(next));
  }

  // Runs `work` again if it was refused because the gallery has just been given a new key. A call
  // that fails so has changed nothing, and told nothing.
  template <class Work>
  std::invoke_result_t<Work, const Described&> following_key(Work work) {
    const Described& before = latest();
    try {
      return work(before);
    } catch (const Refused&) {
      const std::exception_ptr refusal = std::current_exception();
      v1::DescribeReply now;
      try {
        now = call(&Stub::Describe, v1::DescribeRequest());
      } catch (const Error&) {
        std::rethrow_exception(refusal);
      }
      if (now.tag() == before.reply.tag()) throw;
      adopt(std::move(now));
    }
    return work(latest());
  }

  template <class Request, class Reply>
  Reply call_under_any_key(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                        Reply*),
                           const Request& request) {
    return following_key([&](const Described&) { return call(method, request); });
  }

  template <class Request, class Reply>
  Reply change(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Reply*),
               const Request& request, std::string_view outcome) {
    Reply reply;
    following_key([&](const Described&) {
      translated(address_, [&] {
        all_or_none(outcome, [&] { reply = channel_.call(method, request, deadline()); });
      });
    });
    return reply;
  }

  void enroll_under(const Described& gallery, const Embeddings& rows,
                    std::span<const std::string> ids, const GalleryProgress& progress) {
    const std::uint64_t most =
        gallery.reply.max_enrolment_bytes() / enrolment_row_bytes(gallery.settings);
    if (ids.size() > most) {
      throw Error(fmt::format("{} has {} rows, and {} enrols {} at once (its `max_enrolment`)",
                              rows.source(), ids.size(), address_, most));
    }
    Prepared prepared = prepare(gallery.settings.encoding, rows);
    fetch_envelope_key(gallery, prepared);
    bool all_sent = false;
    const auto write = [&](const auto& channel, grpc::ClientContext& context) {
      Stub stub(channel);
      v1::EnrollReply reply;
      const auto stream = stub.Enroll(&context, &reply);
      // An exception leaves the call to be cancelled, and nothing is stored.
      for (std::size_t first = 0, end = 0; first < ids.size(); first = end) {
        host::report(progress, first, ids.size());
        end = std::min(first + gallery.batch(), ids.size());
        v1::EnrollRequest request;
        request.set_tag(gallery.reply.tag());
        request.set_templates(seal(gallery, prepared, first, end));
        request.mutable_ids()->Add(ids.begin() + first, ids.begin() + end);
        request.set_last(end == ids.size());
        if (!stream->Write(request)) break;
        all_sent = request.last();
      }
      stream->WritesDone();
      return stream->Finish();
    };
    translated(address_, [&] {
      all_or_none("rows are enrolled", [&] { channel_.run(deadline(), write); }, all_sent);
    });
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
    const std::uint64_t most = latest().reply.probes_per_minute();
    if (most == 0 || probes.rows() <= most) return;
    throw Error(
        fmt::format("{} has {} probes, and {} takes {} a minute; split the file, or raise "
                    "the server's `rate`",
                    probes.source(), probes.rows(), address_, most));
  }

  // Anyone can name the expected key, so its holder must endorse each new envelope key.
  void fetch_envelope_key(const Described& gallery, Prepared& rows) {
    if (gallery.encryptor || rows.envelope_of == &gallery) return;
    v1::EnvelopeRequest request;
    const std::string key = call(&Stub::Envelope, request).key();
    std::unique_lock lock(mutex_);
    if (!pins_.empty() && key != endorsed_) {
      lock.unlock();
      const EnvelopeChallenge challenge(gallery.settings.key);
      request.set_challenge(challenge.ciphertext());
      if (!challenge.endorses(key, call(&Stub::Envelope, request).endorsement())) {
        throw Refused(fmt::format(
            "{} names the key {}, but its holder does not endorse the key that faces would be "
            "sealed to; no face was sent. Servers older than this client cannot, so upgrade them "
            "first",
            address_, gallery.settings.key.fingerprint()));
      }
      lock.lock();
      endorsed_ = key;
    }
    rows.envelope_key = key;
    rows.envelope_of = &gallery;
  }

  // All rows are encoded first, so that a bad one stops the call before anything is sent.
  Prepared prepare(const Encoding& encoding, const Embeddings& rows) const {
    require_fit(profile_of(settings().encoding), rows);
    return {{encoding, rows}, rows.rows()};
  }

  static std::string seal(const Described& gallery, const Prepared& rows, std::size_t first,
                          std::size_t end) {
    const std::size_t each = gallery.settings.encoding.bytes();
    const auto some = rows.plain.bytes().subspan(first * each, (end - first) * each);
    return gallery.encryptor ? std::string(as_text(gallery.encryptor->encrypt(some)))
                             : seal_envelope(as_bytes(rows.envelope_key), some);
  }

  // Calls send(request, first, end) for each batch of up to `most` probes. Progress is told only
  // while it can still cancel.
  template <class Request, class Send>
  void in_batches(Prepared rows, std::size_t most, const GalleryProgress& progress, Send send) {
    for (std::size_t first = 0; first < rows.count;) {
      host::report(progress, first, rows.count);
      first = following_key([&](const Described& gallery) {
        const std::size_t end = first + std::min({most, gallery.batch(), rows.count - first});
        fetch_envelope_key(gallery, rows);
        Request request;
        request.set_tag(gallery.reply.tag());
        request.set_probes(seal(gallery, rows, first, end));
        send(std::move(request), first, end);
        return end;
      });
    }
  }

  Engine& engine_;
  std::string address_;
  std::chrono::seconds timeout_;
  std::vector<GalleryPublicKey> pins_;
  Channel channel_;
  mutable std::mutex mutex_;
  std::optional<std::string> endorsed_;
  std::deque<Described> described_;  // none goes, for callers may hold its settings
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
