#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "faceveil/service.hpp"
#include "host/gallery/advice.hpp"
#include "host/service/endorsement.hpp"
#include "host/service/gate.hpp"
#include "host/service/judge.hpp"
#include "host/service/protocol.hpp"
#include "matching.pb.h"

namespace faceveil {
namespace service {
namespace {

// A batch, with the best kMaxTop of the largest templates beside it for a ranking.
constexpr std::size_t kMaxRequestBytes = 32 << 20;
constexpr std::uint64_t kCallsPerGalleryServer = 1024;

class KeyServer final : public Server {
 public:
  KeyServer(Engine& engine, const GallerySecretKey& key, const GallerySettings& settings,
            const ServerOptions& options, const Identity& identity)
      : judge_(engine, key, settings, options.next_key),
        key_(key),
        settings_(settings),
        tag_(settings_tag(settings)),
        log_(options.log),
        health_(options.warn),
        gate_(options, kCallsPerGalleryServer, log_, health_),
        rpc_(options.listen.empty() ? kKeyServerAddress : options.listen, identity,
             kMaxRequestBytes,
             gate_.guard(
                 {{kDecide, {Role::GalleryServer}, [this](Call& call) { decide(call); }},
                  {kRank, {Role::GalleryServer}, [this](Call& call) { rank(call); }},
                  {kRefresh, {Role::GalleryServer}, [this](Call& call) { refresh(call); }},
                  {kEndorse, {Role::GalleryServer}, [this](Call& call) { endorse(call); }}})) {
    watcher_ = health_.start([this] { log_.check_health(); },
                             [this](bool healthy) { rpc_.set_health(kKeysService, healthy); });
    log_.write(LogLines("start")
                   .line()
                   .text("address", rpc_.address())
                   .text("key", key.public_key().fingerprint()));
  }

  const std::string& address() const override { return rpc_.address(); }

  void stop(std::chrono::seconds grace) override {
    watcher_.request_stop();
    rpc_.stop(grace);
    log_.write(LogLines("stop").line());
  }

 private:
  template <class Request>
  Request receive(Call& call) const {
    Request request;
    call.read(request);
    if (request.tag() != tag_) {
      throw CallError(Code::FailedPrecondition,
                      "it holds another key or encoding than the gallery's");
    }
    call.require_caller();
    return request;
  }

  template <class Request>
  Ranking matches(const Request& request, bool ranked) const {
    const Search search = {request.searched(), request.beta()};
    std::optional<std::int32_t> threshold = threshold_for(settings_, search);
    if (!threshold) {
      throw CallError(Code::Unimplemented, search.beta == 0
                                               ? "it has no threshold for this call"
                                               : "it has no threshold for that --beta");
    }
    if (request.gallery_case() == Request::kGalleryThreshold) {
      const bool higher_is_stricter = settings_.encoding.kind() == EncodingKind::Ternary;
      threshold = higher_is_stricter ? std::max(*threshold, request.gallery_threshold())
                                     : std::min(*threshold, request.gallery_threshold());
    }
    if (settings_.out_of_reach(*threshold, search.other_beta())) {
      throw CallError(Code::Unimplemented, host::kOutOfReach);
    }
    return judge_.matches(request.differences(), *threshold, ranked);
  }

  void record(const char* event, const Call& call, std::size_t comparisons, std::size_t matches) {
    if (comparisons == 0) {  // the gallery server asks whether decisions can be had
      if (!health_.healthy()) throw CallError(Code::Unavailable, "it cannot write its log");
      return;
    }
    log_.write(LogLines(event, call.peer().name)
                   .line()
                   .count("comparisons", comparisons)
                   .count("matches", matches));
  }

  void decide(Call& call) {
    const auto request = receive<v1::DecideRequest>(call);
    const std::vector<std::uint32_t> places = matches(request, false).order;
    v1::DecideReply reply;
    std::string& answers = *reply.mutable_matches();
    answers.resize(request.differences().size() / item_bytes(settings_));
    for (const std::uint32_t place : places) answers[place / item_places(settings_)] = 1;
    record("decide", call, answers.size(), places.size());
    call.reply(reply);
  }

  void rank(Call& call) {
    const auto request = receive<v1::RankRequest>(call);
    const auto [order, tied] = matches(request, true);
    v1::RankReply reply;
    reply.mutable_order()->Add(order.begin(), order.end());
    reply.mutable_tied()->Add(tied.begin(), tied.end());
    record("rank", call, request.differences().size() / item_bytes(settings_), order.size());
    call.reply(reply);
  }

  void refresh(Call& call) {
    const auto request = receive<v1::RefreshRequest>(call);
    host::idface::Slots kept;
    if (request.kept().size() != sizeof kept.words) {
      throw CallError(Code::InvalidArgument, "there must be a bit for each slot");
    }
    std::memcpy(kept.words, request.kept().data(), sizeof kept.words);
    std::vector<host::idface::Ciphertext> columns(
        count_ciphertexts(request.columns(), sizeof(host::idface::Ciphertext)));
    char* bytes = reinterpret_cast<char*>(columns.data());
    request.columns().copy(bytes, request.columns().size());
    judge_.reencrypt(request.key(), kept, columns);
    log_.write(LogLines("refresh", call.peer().name)
                   .line()
                   .count("columns", columns.size())
                   .text("key", request.key()));
    v1::RefreshReply reply;
    reply.mutable_columns()->assign(bytes, bytes + request.columns().size());
    call.reply(reply);
  }

  void endorse(Call& call) {
    const auto request = receive<v1::EndorseRequest>(call);
    v1::EndorseReply reply;
    reply.set_endorsement(service::endorse(key_, request.challenge(), request.envelope_key()));
    log_.write(LogLines("endorse", call.peer().name).line());
    call.reply(reply);
  }

  Judge judge_;
  GallerySecretKey key_;
  GallerySettings settings_;
  std::string tag_;
  EventLog log_;
  HealthWatch health_;
  Gate gate_;
  // Last, for their threads use the rest.
  RpcServer rpc_;
  std::jthread watcher_;
};

}  // namespace
}  // namespace service

std::unique_ptr<Server> start_key_server(Engine& engine, const GallerySecretKey& key,
                                         const GallerySettings& settings,
                                         const ServerOptions& options) {
  if (key.public_key() != settings.key) {
    throw Refused(fmt::format("the gallery is encrypted to the key {}, and this key is {}",
                              settings.key.fingerprint(), key.public_key().fingerprint()));
  }
  if (!settings.thresholds.verify() && !settings.thresholds.identify(1)) {
    throw UsageError("the gallery has no threshold; give the key server --threshold");
  }
  return std::make_unique<service::KeyServer>(
      engine, key, settings, options, service::load_server_identity(options.tls, Role::KeyServer));
}

}  // namespace faceveil
