#include <fmt/format.h>

#include <algorithm>
#include <deque>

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

// The gallery's key, and perhaps its next.
using Keyring = std::deque<ThresholdDecryptor>;

std::shared_ptr<const Keyring> make_keyring(Engine& engine, const GallerySecretKey& key,
                                            const GallerySettings& settings,
                                            const ServerOptions& options) {
  const std::optional<GallerySecretKey>& next_secret = options.next_secret_key;
  const auto next = next_secret ? next_secret->public_key() : options.next_key;
  if (key.public_key() != settings.key && !(next_secret && next == settings.key)) {
    throw Refused(fmt::format("the gallery is encrypted to the key {}, and this key is {}",
                              settings.key.fingerprint(), key.public_key().fingerprint()));
  }
  if (!settings.thresholds.verify() && !settings.thresholds.identify(1)) {
    throw UsageError("the gallery has no threshold; give the key server `threshold`");
  }
  const auto is_idface = [](const auto& one) { return one.scheme() == GalleryScheme::IdFace; };
  if (next && is_idface(*next) != is_idface(key.public_key())) {
    throw UsageError("`next_key` must be of the scheme idface if the key is, and otherwise not");
  }
  auto keys = std::make_shared<Keyring>();
  keys->emplace_back(engine, key, settings, next);
  if (next_secret) keys->emplace_back(engine, *next_secret, settings, std::nullopt);
  return keys;
}

class RunningKeyServer final : public KeyServer, private v1::Keys::StreamedService {
 public:
  RunningKeyServer(Engine& engine, std::shared_ptr<const Keyring> keys,
                   const ServerOptions& options, const Identity& identity)
      : engine_(engine),
        keys_(std::move(keys)),
        protocol_(options.protocol),
        meter_(identity),
        log_(options.log),
        health_(options.warn),
        listener_(options.listen.empty() ? kKeyServerAddress : options.listen),
        authorizer_(options, kCallsPerGalleryServer, log_, health_, listener_, meter_),
        rpc_(listener_, identity, kMaxRequestBytes, *this) {
    watcher_ = health_.start([this] { log_.check_health(); },
                             [this](bool healthy) { rpc_.set_health(kKeysService, healthy); });
    log_.write(LogLines("start")
                   .line()
                   .text("address", listener_.address())
                   .text("key", keyring()->front().settings().key.fingerprint()));
  }

  const std::string& address() const override { return listener_.address(); }

  void stop(std::chrono::seconds grace) override {
    watcher_.request_stop();
    rpc_.stop(grace);
    log_.write(LogLines("stop").line());
  }

  void reopen_log() override { log_.reopen(); }

  ServerMetrics metrics() override {
    ServerMetrics all = meter_.read();
    all.healthy = health_.healthy();
    return all;
  }

  void replace_keys(const GallerySecretKey& key, const GallerySettings& settings,
                    const ServerOptions& options) override {
    std::shared_ptr<const Keyring> keys = make_keyring(engine_, key, settings, options);
    log_.write(LogLines("reload").line().text("key", key.public_key().fingerprint()));
    const std::lock_guard lock(keys_mutex_);
    keys_.swap(keys);
  }

 private:
  using Key = ThresholdDecryptor;

  std::shared_ptr<const Keyring> keyring() {
    const std::lock_guard lock(keys_mutex_);
    return keys_;
  }

  template <class Stream, class Member>
  grpc::Status answer(const char* method, grpc::ServerContext& context, Stream& stream,
                      Member member) {
    const auto with_its_key = [&](const Call& call, const auto& request) {
      const std::shared_ptr<const Keyring> keys = keyring();
      const auto key = std::ranges::find(*keys, request.tag(), &Key::tag);
      if (key == keys->end()) {
        throw CallError(Code::FAILED_PRECONDITION,
                        "it holds another key or encoding than the gallery's");
      }
      call.require_caller();
      return (this->*member)(call, *key, request);
    };
    return authorizer_.answer({kKeysService, method, {Role::GalleryServer}}, context, stream,
                              with_its_key);
  }

  grpc::Status StreamedMask(grpc::ServerContext* context,
                            Unary<v1::MaskRequest, v1::MaskReply>* stream) override {
    return answer("Mask", *context, *stream, &RunningKeyServer::mask);
  }
  grpc::Status StreamedDecide(grpc::ServerContext* context,
                              Unary<v1::DecideRequest, v1::DecideReply>* stream) override {
    return answer("Decide", *context, *stream, &RunningKeyServer::decide);
  }
  grpc::Status StreamedRank(grpc::ServerContext* context,
                            Unary<v1::RankRequest, v1::RankReply>* stream) override {
    return answer("Rank", *context, *stream, &RunningKeyServer::rank);
  }
  grpc::Status StreamedRefresh(grpc::ServerContext* context,
                               Unary<v1::RefreshRequest, v1::RefreshReply>* stream) override {
    return answer("Refresh", *context, *stream, &RunningKeyServer::refresh);
  }
  grpc::Status StreamedEndorse(grpc::ServerContext* context,
                               Unary<v1::EndorseRequest, v1::EndorseReply>* stream) override {
    return answer("Endorse", *context, *stream, &RunningKeyServer::endorse);
  }

  template <class Request>
  Order matches(const Key& key, const Request& request) const {
    const GallerySettings& settings = key.settings();
    if (!request.masked() && protocol_ == Protocol::Masked &&
        settings.key.scheme() != GalleryScheme::IdFace) {
      throw CallError(Code::FAILED_PRECONDITION,
                      "it allows only the masked protocol; give both servers the same `protocol`");
    }
    const Search search = {request.searched(), request.beta()};
    std::optional<std::int32_t> threshold = threshold_for(settings, search);
    if (!threshold) {
      throw CallError(Code::UNIMPLEMENTED, search.beta == 0
                                               ? "it has no threshold for this call"
                                               : "it has no threshold for that `beta`");
    }
    if (request.gallery_case() == Request::kGalleryThreshold) {
      const bool higher_is_stricter = settings.encoding.kind() == EncodingKind::Ternary;
      threshold = higher_is_stricter ? std::max(*threshold, request.gallery_threshold())
                                     : std::min(*threshold, request.gallery_threshold());
    }
    if (settings.out_of_reach(*threshold, search.other_beta())) {
      throw CallError(Code::UNIMPLEMENTED, kOutOfReach);
    }
    return key.matches(request.differences(), request.masked(), *threshold);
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

  // The decision that follows is what the log gets.
  v1::MaskReply mask(const Call& /*call*/, const Key& key, const v1::MaskRequest& request) {
    v1::MaskReply reply;
    reply.set_bits(key.mask(request.differences()));
    if (request.wants_key()) reply.set_key(key.masking_key());
    return reply;
  }

  v1::DecideReply decide(const Call& call, const Key& key, const v1::DecideRequest& request) {
    const std::vector<std::uint32_t> places = matches(key, request).order;
    const host::ItemFormat format = key.format(request.masked());
    v1::DecideReply reply;
    std::string& answers = *reply.mutable_matches();
    answers.resize(request.differences().size() / format.bytes);
    for (const std::uint32_t place : places) answers[place / format.places] = 1;
    record(request.trial() ? "trial" : "decide", call, answers.size(), places.size());
    if (!request.trial()) meter_.count_decisions(std::ranges::count(answers, 1), answers.size());
    return reply;
  }

  v1::RankReply rank(const Call& call, const Key& key, const v1::RankRequest& request) {
    const auto [order, tied] = matches(key, request);
    v1::RankReply reply;
    reply.mutable_order()->Add(order.begin(), order.end());
    reply.mutable_tied()->Add(tied.begin(), tied.end());
    record("rank", call, request.differences().size() / key.format(request.masked()).bytes,
           order.size());
    return reply;
  }

  v1::RefreshReply refresh(const Call& call, const Key& key, const v1::RefreshRequest& request) {
    v1::RefreshReply reply;
    reply.set_columns(key.refresh(request.columns(), request.kept(), request.key()));
    const host::ItemFormat format = key.format(false);
    const std::size_t each = format.places > 1 ? sizeof(host::idface::Ciphertext) : format.bytes;
    log_.write(LogLines("refresh", call.peer().name)
                   .line()
                   .count("columns", request.columns().size() / each)
                   .text("key", request.key()));
    return reply;
  }

  v1::EndorseReply endorse(const Call& call, const Key& key, const v1::EndorseRequest& request) {
    v1::EndorseReply reply;
    reply.set_endorsement(service::endorse(key.key(), request.challenge(), request.envelope_key()));
    log_.write(LogLines("endorse", call.peer().name).line());
    return reply;
  }

  Engine& engine_;
  std::mutex keys_mutex_;
  std::shared_ptr<const Keyring> keys_;
  Protocol protocol_;
  CallMeter meter_;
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

std::unique_ptr<KeyServer> start_key_server(Engine& engine, const GallerySecretKey& key,
                                            const GallerySettings& settings,
                                            const ServerOptions& options) {
  engine.open_gpus();  // or a client would wait for that
  auto keys = service::make_keyring(engine, key, settings, options);
  return std::make_unique<service::RunningKeyServer>(
      engine, std::move(keys), options,
      service::load_server_identity(options.tls, Role::KeyServer));
}

}  // namespace faceveil
