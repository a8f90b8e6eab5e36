#include <fmt/format.h>

#include <condition_variable>
#include <thread>

#include "faceveil/service.hpp"
#include "host/service/call_authorizer.hpp"
#include "host/service/keyed_gallery.hpp"
#include "host/service/protocol.hpp"
#include "matching.grpc.pb.h"

namespace faceveil {
namespace service {
namespace {

// With room for the largest template.
constexpr std::uint64_t kLeastRequestBytes = 250'000, kMostRequestBytes = 1'000'000'000;

std::set<Role> clients() { return {Role::Verify, Role::Identify, Role::Enroll, Role::Manage}; }

// Returns false if it was cut short.
bool pause_for(std::chrono::milliseconds time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  return !std::condition_variable_any().wait_for(lock, stop, time,
                                                 [&] { return stop.stop_requested(); });
}

class GalleryServer final : public Server, private v1::Gallery::StreamedService {
 public:
  GalleryServer(Engine& engine, const std::filesystem::path& gallery, const std::string& key_server,
                const ServerOptions& options, const GalleryLimits& limits, const Identity& identity)
      : warn_(options.warn),
        key_server_(key_server, identity, Role::KeyServer),
        meter_(identity),
        log_(options.log),
        site_{engine, gallery, key_server_, options.protocol,
              limits, log_,    meter_,      std::bind_front(&GalleryServer::note_damage, this)},
        gallery_(std::make_shared<KeyedGallery>(site_)),
        health_(options.warn),
        listener_(options.listen.empty() ? kGalleryServerAddress : options.listen),
        authorizer_(options, limits.calls_per_client, log_, health_, listener_, meter_),
        rpc_(listener_, identity, limits.request_bytes, *this) {
    watcher_ = health_.start([this] { check_health(); },
                             [this](bool healthy) { rpc_.set_health(kGalleryService, healthy); });
    log_.write(LogLines("start")
                   .line()
                   .text("address", listener_.address())
                   .text("key", current()->store().settings().key.fingerprint()));
  }

  ~GalleryServer() override { key_server_.close(); }

  const std::string& address() const override { return listener_.address(); }

  void stop(std::chrono::seconds grace) override {
    watcher_.request_stop();
    // Cutting a call does not wake a handler that waits for the key server.
    const std::jthread cutter([&](const std::stop_token& ended) {
      if (pause_for(grace, ended)) key_server_.close();
    });
    rpc_.stop(grace);
    log_.write(LogLines("stop").line());
  }

  void reopen_log() override { log_.reopen(); }

  ServerMetrics metrics() override {
    ServerMetrics all = meter_.read();
    all.healthy = health_.healthy();
    try {
      all.size = current()->store().size();
    } catch (const Error&) {
      all.healthy = false;
    }
    const std::lock_guard lock(mutex_);
    all.damage = damage_.size();
    return all;
  }

 private:
  std::shared_ptr<KeyedGallery> current() {
    const std::lock_guard lock(mutex_);
    return gallery_;
  }

  // Calls under the old key fail from the moment of the change. Their clients then ask for the
  // settings, which brings them here, and repeat them.
  void follow_key() {
    if (!current()->has_another_key()) return;
    const std::lock_guard following(following_mutex_);
    if (!current()->has_another_key()) return;
    auto next = std::make_shared<KeyedGallery>(site_);
    log_.write(LogLines("rekey").line().text("key", next->store().settings().key.fingerprint()));
    const std::lock_guard lock(mutex_);
    gallery_.swap(next);
  }

  void note_damage(const std::string& what) {
    if (const std::lock_guard lock(mutex_); !damage_.insert(what).second) return;
    if (warn_) warn_(what);
    log_.write(LogLines("damage").line().text("reason", what));
  }

  template <class Work>
  auto with_calls(Work work) {
    const std::shared_ptr<KeyedGallery> gallery = current();
    try {
      return work(gallery->calls());
    } catch (const DamagedId&) {
      throw;
    } catch (const Refused&) {
      gallery->suspect_damage();
      throw;
    }
  }

  template <class Stream, class Member>
  grpc::Status answer(const char* method, std::set<Role> roles, grpc::ServerContext& context,
                      Stream& stream, Member member) {
    const auto reply_to = [&]<class Request>(const Call& call, const Request& request) {
      if constexpr (std::is_same_v<Request, v1::DescribeRequest>) follow_key();
      return with_calls([&](GalleryCalls& calls) { return (calls.*member)(call, request); });
    };
    return authorizer_.answer({kGalleryService, method, std::move(roles)}, context, stream,
                              reply_to);
  }

  grpc::Status StreamedDescribe(grpc::ServerContext* context,
                                Unary<v1::DescribeRequest, v1::DescribeReply>* stream) override {
    return answer("Describe", clients(), *context, *stream, &GalleryCalls::describe);
  }
  grpc::Status StreamedCount(grpc::ServerContext* context,
                             Unary<v1::CountRequest, v1::CountReply>* stream) override {
    return answer("Count", clients(), *context, *stream, &GalleryCalls::count);
  }
  grpc::Status StreamedEnvelope(grpc::ServerContext* context,
                                Unary<v1::EnvelopeRequest, v1::EnvelopeReply>* stream) override {
    return answer("Envelope", clients(), *context, *stream, &GalleryCalls::envelope);
  }
  grpc::Status StreamedVerify(grpc::ServerContext* context,
                              Unary<v1::VerifyRequest, v1::VerifyReply>* stream) override {
    return answer("Verify", {Role::Verify}, *context, *stream, &GalleryCalls::verify);
  }
  grpc::Status StreamedIdentify(grpc::ServerContext* context,
                                Unary<v1::IdentifyRequest, v1::IdentifyReply>* stream) override {
    return answer("Identify", {Role::Identify}, *context, *stream, &GalleryCalls::identify);
  }
  grpc::Status StreamedRemove(grpc::ServerContext* context,
                              Unary<v1::RemoveRequest, v1::RemoveReply>* stream) override {
    return answer("Remove", {Role::Manage}, *context, *stream, &GalleryCalls::remove);
  }
  grpc::Status StreamedRemoveTemplate(
      grpc::ServerContext* context,
      Unary<v1::RemoveTemplateRequest, v1::RemoveReply>* stream) override {
    return answer("RemoveTemplate", {Role::Manage}, *context, *stream,
                  &GalleryCalls::remove_template);
  }
  grpc::Status StreamedRename(grpc::ServerContext* context,
                              Unary<v1::RenameRequest, v1::RenameReply>* stream) override {
    return answer("Rename", {Role::Manage}, *context, *stream, &GalleryCalls::rename);
  }
  grpc::Status StreamedUnlock(grpc::ServerContext* context,
                              Unary<v1::UnlockRequest, v1::UnlockReply>* stream) override {
    return answer("Unlock", {Role::Manage}, *context, *stream, &GalleryCalls::unlock);
  }
  grpc::Status Enroll(grpc::ServerContext* context, grpc::ServerReader<v1::EnrollRequest>* stream,
                      v1::EnrollReply* /*reply*/) override {
    return authorizer_.guard(
        {kGalleryService, "Enroll", {Role::Enroll}}, *context, [&](const Call& call) {
          with_calls([&](GalleryCalls& calls) { calls.enroll(call, *stream); });
        });
  }
  grpc::Status StreamedList(
      grpc::ServerContext* context,
      grpc::ServerSplitStreamer<v1::ListRequest, v1::ListReply>* stream) override {
    const auto write = [&](const v1::ListReply& reply) {
      if (!stream->Write(reply)) throw CallError(Code::CANCELLED, "the call was cancelled");
    };
    return authorizer_.guard({kGalleryService, "List", {Role::Manage}}, *context,
                             [&](const Call& call) {
                               next_request<v1::ListRequest>(*stream);
                               with_calls([&](GalleryCalls& calls) { calls.list(call, write); });
                             });
  }

  void check_health() {
    log_.check_health();
    try {
      current()->check_health();
    } catch (const host::KeyChanged&) {
      follow_key();
      current()->check_health();
    }
  }

  std::function<void(const std::string&)> warn_;
  Channel key_server_;
  CallMeter meter_;
  EventLog log_;
  KeyedGallery::Site site_;
  std::mutex following_mutex_, mutex_;
  std::set<std::string> damage_;
  std::shared_ptr<KeyedGallery> gallery_;
  HealthWatch health_;
  Listener listener_;
  CallAuthorizer authorizer_;
  // Last, for their threads use the rest.
  RpcServer rpc_;
  std::jthread watcher_;
};

}  // namespace
}  // namespace service

std::unique_ptr<Server> start_gallery_server(Engine& engine, const std::filesystem::path& gallery,
                                             const std::string& key_server,
                                             const ServerOptions& options,
                                             const GalleryLimits& limits) {
  using namespace service;
  engine.open_gpus();  // or a client would wait for that
  if (limits.request_bytes < kLeastRequestBytes || limits.request_bytes > kMostRequestBytes) {
    throw UsageError(fmt::format("the limit on a request must be from {} to {} bytes",
                                 kLeastRequestBytes, kMostRequestBytes));
  }
  if (limits.top < 1 || limits.top > kMaxTop) {
    throw UsageError(fmt::format("the limit on `top` must be from 1 to {}", kMaxTop));
  }
  for (const std::uint64_t budget :
       {limits.id_failures, limits.client_failures, limits.client_misses}) {
    if (budget >= 1 && budget <= kMostFailures) continue;
    throw UsageError(fmt::format("a budget of failures must be from 1 to {}", kMostFailures));
  }
  return std::make_unique<GalleryServer>(engine, gallery, key_server, options, limits,
                                         load_server_identity(options.tls, Role::GalleryServer));
}

}  // namespace faceveil
