#include <fmt/format.h>

#include <condition_variable>
#include <thread>

#include "faceveil/service.hpp"
#include "host/service/gallery_calls.hpp"
#include "host/service/gate.hpp"
#include "host/service/protocol.hpp"

namespace faceveil {
namespace service {
namespace {

constexpr std::chrono::seconds kWatchTimeout{3};

// With room for the largest template.
constexpr std::uint64_t kLeastRequestBytes = 250'000, kMostRequestBytes = 1'000'000'000;

// Returns false if it was cut short.
bool pause_for(std::chrono::milliseconds time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  return !std::condition_variable_any().wait_for(lock, stop, time,
                                                 [&] { return stop.stop_requested(); });
}

class GalleryServer final : public Server {
 public:
  GalleryServer(Engine& engine, const std::filesystem::path& gallery, const std::string& key_server,
                const ServerOptions& options, const GalleryLimits& limits, const Identity& identity)
      : store_(gallery),
        file_(gallery),
        keys_(key_server, identity, store_.settings(),
              [this] {
                return Search{.gallery_threshold = threshold_for(*file_.current_settings(), {})};
              }),
        served_(store_.settings().key.scheme() == GalleryScheme::IdFace
                    ? serve_blocks(engine, gallery, store_, keys_)
                    : serve_templates(engine, store_, keys_)),
        log_(options.log),
        attempts_(file_, limits),
        calls_(store_, file_, *served_, keys_, attempts_, log_, limits),
        health_(options.warn),
        gate_(options, limits.calls_per_client, log_, health_),
        rpc_(options.listen.empty() ? kGalleryServerAddress : options.listen, identity,
             limits.request_bytes, handlers()) {
    watcher_ = health_.start([this] { check_health(); },
                             [this](bool healthy) { rpc_.set_health(kGalleryService, healthy); });
    log_.write(LogLines("start")
                   .line()
                   .text("address", rpc_.address())
                   .text("key", store_.settings().key.fingerprint()));
  }

  ~GalleryServer() override { keys_.close(); }

  const std::string& address() const override { return rpc_.address(); }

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
  Handlers handlers() {
    const std::set<Role> clients{Role::Verify, Role::Identify, Role::Enroll, Role::Manage};
    const auto to = [this](auto answer) { return std::bind_front(answer, &calls_); };
    return gate_.guard({{kDescribe, clients, to(&GalleryCalls::describe)},
                        {kCount, clients, to(&GalleryCalls::count)},
                        {kEnvelope, clients, to(&GalleryCalls::envelope)},
                        {kVerify, {Role::Verify}, to(&GalleryCalls::verify)},
                        {kIdentify, {Role::Identify}, to(&GalleryCalls::identify)},
                        {kEnroll, {Role::Enroll}, to(&GalleryCalls::enroll)},
                        {kList, {Role::Manage}, to(&GalleryCalls::list)},
                        {kRemove, {Role::Manage}, to(&GalleryCalls::remove)},
                        {kUnlock, {Role::Manage}, to(&GalleryCalls::unlock)}});
  }

  // A question with no differences in it tries the key server's certificate, key and threshold.
  void check_health() {
    log_.check_health();
    served_->counts({});
    attempts_.check_health();
    keys_.decide({}, {.templates = 1}, Clock::now() + kWatchTimeout);
  }

  GalleryStore store_;
  host::GalleryFile file_;
  KeyClient keys_;
  std::unique_ptr<ServedGallery> served_;
  EventLog log_;
  AttemptLimiter attempts_;
  GalleryCalls calls_;
  HealthWatch health_;
  Gate gate_;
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
  if (limits.request_bytes < kLeastRequestBytes || limits.request_bytes > kMostRequestBytes) {
    throw UsageError(fmt::format("the limit on a request must be from {} to {} bytes",
                                 kLeastRequestBytes, kMostRequestBytes));
  }
  if (limits.top < 1 || limits.top > kMaxTop) {
    throw UsageError(fmt::format("the limit on --top must be from 1 to {}", kMaxTop));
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
