#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "faceveil/service.hpp"
#include "host/service/call_authorizer.hpp"
#include "host/service/endorsement.hpp"
#include "host/service/protocol.hpp"
#include "host/service/threshold_decryptor.hpp"
#include "matching.grpc.pb.h"

namespace faceveil {
namespace service {
namespace {

// A batch, with the best kMaxTop of the largest templates beside it for a ranking.
constexpr std::size_t kMaxRequestBytes = 32 << 20;
constexpr std::uint64_t kCallsPerGalleryServer = 1024;

class KeyServer final : public Server, private v1::Keys::StreamedService {
 public:
  KeyServer(Engine& engine, const GallerySecretKey& key, const GallerySettings& settings,
            const ServerOptions& options, const Identity& identity)
      : decryptor_(engine, key, settings, options.next_key),
        key_(key),
        settings_(settings),
        tag_(settings_tag(settings)),
        log_(options.log),
        health_(options.warn),
        listener_(options.listen.empty() ? kKeyServerAddress : options.listen),
        authorizer_(options, kCallsPerGalleryServer, log_, health_, listener_),
        rpc_(listener_, identity, kMaxRequestBytes, *this) {
    watcher_ = health_.start([this] { log_.check_health(); },
                             [this](bool healthy) { rpc_.set_health(kKeysService, healthy); });
    log_.write(LogLines("start")
                   .line()
                   .text("address", listener_.address())
                   .text("key", key.public_key().fingerprint()));
  }

  const std::string& address() const override { return listener_.address(); }

  void stop(std::chrono::seconds grace) override {
    watcher_.request_stop();
    rpc_.stop(grace);
    log_.write(LogLines("stop").line());
  }

 private:
  template <class Stream, class Member>
  grpc::Status answer(const char* method, const grpc::ServerContext& context, Stream& stream,
                      Member member) {
    return authorizer_.answer({kKeysService, method, {Role::GalleryServer}}, context, stream,
                              [&](const Call& call, const auto& request) {
                                check(call, request.tag());
                                return (this->*member)(call, request);
                              });
  }

  grpc::Status StreamedDecide(grpc::ServerContext* context,
                              Unary<v1::DecideRequest, v1::DecideReply>* stream) override {
    return answer("Decide", *context, *stream, &KeyServer::decide);
  }
  grpc::Status StreamedRank(grpc::ServerContext* context,
                            Unary<v1::RankRequest, v1::RankReply>* stream) override {
    return answer("Rank", *context, *stream, &KeyServer::rank);
  }
  grpc::Status StreamedRefresh(grpc::ServerContext* context,
                               Unary<v1::RefreshRequest, v1::RefreshReply>* stream) override {
    return answer("Refresh", *context, *stream, &KeyServer::refresh);
  }
  grpc::Status StreamedEndorse(grpc::ServerContext* context,
                               Unary<v1::EndorseRequest, v1::EndorseReply>* stream) override {
    return answer("Endorse", *context, *stream, &KeyServer::endorse);
  }

  void check(const Call& call, const std::string& tag) const {
    if (tag != tag_) {
      throw CallError(Code::FAILED_PRECONDITION,
                      "it holds another key or encoding than the gallery's");
    }
    call.require_caller();
  }

  template <class Request>
  Order matches(const Request& request) const {
    const Search search = {request.searched(), request.beta()};
    std::optional<std::int32_t> threshold = threshold_for(settings_, search);
    if (!threshold) {
      throw CallError(Code::UNIMPLEMENTED, search.beta == 0
                                               ? "it has no threshold for this call"
                                               : "it has no threshold for that `beta`");
    }
    if (request.gallery_case() == Request::kGalleryThreshold) {
      const bool higher_is_stricter = settings_.encoding.kind() == EncodingKind::Ternary;
      threshold = higher_is_stricter ? std::max(*threshold, request.gallery_threshold())
                                     : std::min(*threshold, request.gallery_threshold());
    }
    if (settings_.out_of_reach(*threshold, search.other_beta())) {
      throw CallError(Code::UNIMPLEMENTED, kOutOfReach);
    }
    return decryptor_.matches(request.differences(), *threshold);
  }

  void record(const char* event, const Call& call, std::size_t comparisons, std::size_t matches) {
    if (comparisons == 0) {  // the gallery server asks whether decisions can be had
      if (!health_.healthy()) throw CallError(Code::UNAVAILABLE, "it cannot write its log");
      return;
    }
    log_.write(LogLines(event, call.peer().name)
                   .line()
                   .count("comparisons", comparisons)
                   .count("matches", matches));
  }

  v1::DecideReply decide(const Call& call, const v1::DecideRequest& request) {
    const std::vector<std::uint32_t> places = matches(request).order;
    v1::DecideReply reply;
    std::string& answers = *reply.mutable_matches();
    answers.resize(request.differences().size() / host::ItemFormat(settings_).bytes);
    for (const std::uint32_t place : places)
      answers[place / host::ItemFormat(settings_).places] = 1;
    record("decide", call, answers.size(), places.size());
    return reply;
  }

  v1::RankReply rank(const Call& call, const v1::RankRequest& request) {
    const auto [order, tied] = matches(request);
    v1::RankReply reply;
    reply.mutable_order()->Add(order.begin(), order.end());
    reply.mutable_tied()->Add(tied.begin(), tied.end());
    record("rank", call, request.differences().size() / host::ItemFormat(settings_).bytes,
           order.size());
    return reply;
  }

  v1::RefreshReply refresh(const Call& call, const v1::RefreshRequest& request) {
    host::idface::Slots kept;
    if (request.kept().size() != sizeof kept.words) {
      throw CallError(Code::INVALID_ARGUMENT, "there must be a bit for each slot");
    }
    std::memcpy(kept.words, request.kept().data(), sizeof kept.words);
    std::vector<host::idface::Ciphertext> columns(
        count_ciphertexts(request.columns(), sizeof(host::idface::Ciphertext)));
    char* bytes = reinterpret_cast<char*>(columns.data());
    request.columns().copy(bytes, request.columns().size());
    decryptor_.reencrypt(request.key(), kept, columns);
    log_.write(LogLines("refresh", call.peer().name)
                   .line()
                   .count("columns", columns.size())
                   .text("key", request.key()));
    v1::RefreshReply reply;
    reply.mutable_columns()->assign(bytes, bytes + request.columns().size());
    return reply;
  }

  v1::EndorseReply endorse(const Call& call, const v1::EndorseRequest& request) {
    v1::EndorseReply reply;
    reply.set_endorsement(service::endorse(key_, request.challenge(), request.envelope_key()));
    log_.write(LogLines("endorse", call.peer().name).line());
    return reply;
  }

  ThresholdDecryptor decryptor_;
  GallerySecretKey key_;
  GallerySettings settings_;
  std::string tag_;
  EventLog log_;
  HealthWatch health_;
  Listener listener_;
  CallAuthorizer authorizer_;
  // Last, for their threads use the rest.
  RpcServer rpc_;
  std::jthread watcher_;
};

}  // namespace
}  // namespace service

std::unique_ptr<Server> start_key_server(Engine& engine, const GallerySecretKey& key,
                                         const GallerySettings& settings,
                                         const ServerOptions& options) {
  engine.open_gpus();  // or a client would wait for that
  if (key.public_key() != settings.key) {
    throw Refused(fmt::format("the gallery is encrypted to the key {}, and this key is {}",
                              settings.key.fingerprint(), key.public_key().fingerprint()));
  }
  if (!settings.thresholds.verify() && !settings.thresholds.identify(1)) {
    throw UsageError("the gallery has no threshold; give the key server `threshold`");
  }
  return std::make_unique<service::KeyServer>(
      engine, key, settings, options, service::load_server_identity(options.tls, Role::KeyServer));
}

}  // namespace faceveil
