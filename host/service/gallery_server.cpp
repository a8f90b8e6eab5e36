#include <fmt/format.h>

#include <condition_variable>
#include <thread>

#include "faceveil/service.hpp"
#include "host/service/call_authorizer.hpp"
#include "host/service/gallery_calls.hpp"
#include "host/service/protocol.hpp"
#include "matching.grpc.pb.h"

namespace faceveil {
namespace service {
namespace {

constexpr std::chrono::seconds kWatchTimeout{3};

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
      : store_(gallery),
        file_(gallery),
        keys_(key_server, identity, store_.settings(),
              [this] {
                return Search{.gallery_threshold = threshold_for(*file_.current_settings(), {})};
              }),
        served_(engine, gallery, store_, keys_),
        log_(options.log),
        attempts_(file_, limits),
        calls_(store_, file_, served_, keys_, attempts_, log_, limits),
        health_(options.warn),
        listener_(options.listen.empty() ? kGalleryServerAddress : options.listen),
        authorizer_(options, limits.calls_per_client, log_, health_, listener_),
        rpc_(listener_, identity, limits.request_bytes, *this) {
    watcher_ = health_.start([this] { check_health(); },
                             [this](bool healthy) { rpc_.set_health(kGalleryService, healthy); });
    log_.write(LogLines("start")
                   .line()
                   .text("address", listener_.address())
                   .text("key", store_.settings().key.fingerprint()));
  }

  ~GalleryServer() override { keys_.close(); }

  const std::string& address() const override { return listener_.address(); }

  void stop(std::chrono::seconds grace) override {
    watcher_.request_stop();
    // Cutting a call does not wake a handler that waits for the key server.
    const std::jthread cutter([&](const std::stop_token& ended) {
      if (pause_for(grace, ended)) keys_.close();
    });
    rpc_.stop(grace);
    log_.write(LogLines("stop").line());
  }

 private:
  template <class Stream, class Member>
  grpc::Status answer(const char* method, std::set<Role> roles, const grpc::ServerContext& context,
                      Stream& stream, Member member) {
    return authorizer_.answer({kGalleryService, method, std::move(roles)}, context, stream,
                              std::bind_front(member, &calls_));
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
  grpc::Status StreamedUnlock(grpc::ServerContext* context,
                              Unary<v1::UnlockRequest, v1::UnlockReply>* stream) override {
    return answer("Unlock", {Role::Manage}, *context, *stream, &GalleryCalls::unlock);
  }
  grpc::Status Enroll(grpc::ServerContext* context, grpc::ServerReader<v1::EnrollRequest>* stream,
                      v1::EnrollReply* /*reply*/) override {
    return authorizer_.guard({kGalleryService, "Enroll", {Role::Enroll}}, *context,
                             [&](const Call& call) { calls_.enroll(call, *stream); });
  }
  grpc::Status StreamedList(
      grpc::ServerContext* context,
      grpc::ServerSplitStreamer<v1::ListRequest, v1::ListReply>* stream) override {
    return authorizer_.guard({kGalleryService, "List", {Role::Manage}}, *context,
                             [&](const Call& call) {
                               next_request<v1::ListRequest>(*stream);
                               calls_.list(call, [&](const v1::ListReply& reply) {
                                 if (!stream->Write(reply))
                                   throw CallError(Code::CANCELLED, "the call was cancelled");
                               });
                             });
  }

  // A question with no differences in it tries the key server's certificate, key and threshold.
  void check_health() {
    log_.check_health();
    served_.index().counts({});
    attempts_.check_health();
    keys_.decide({}, {.templates = 1}, Clock::now() + kWatchTimeout);
  }

  GalleryStore store_;
  host::GalleryFile file_;
  KeyClient keys_;
  ServedGallery served_;
  EventLog log_;
  AttemptLimiter attempts_;
  GalleryCalls calls_;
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
