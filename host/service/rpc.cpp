#include "host/service/rpc.hpp"

#include <absl/synchronization/mutex.h>
#include <grpcpp/health_check_service_interface.h>

#include "host/service/address.hpp"
#include "host/service/connection_fault.hpp"

namespace faceveil::service {
namespace {

constexpr int kMaxThreads = 1024;  // of a server; a call beyond them is refused
constexpr int kIdleThreads = 64;

Peer peer_of(const grpc::AuthContext& context) {
  Peer peer;
  for (const grpc::string_ref& name : context.FindPropertyValues("x509_common_name")) {
    peer.name.assign(name.data(), name.size());
  }
  for (const grpc::string_ref& uri : context.FindPropertyValues("x509_subject_alternative_name")) {
    for (Role role : kRoles) {
      if (uri == role_uri(role)) peer.roles.insert(role);
    }
  }
  return peer;
}

}  // namespace

Call::Call(const grpc::ServerContext& context)
    : context_(context), peer_(peer_of(*context.auth_context())) {}

void Call::require_caller() const {
  if (Clock::now() >= deadline()) throw CallError(Code::DEADLINE_EXCEEDED, "the deadline passed");
  if (context_.IsCancelled()) throw CallError(Code::CANCELLED, "the call was cancelled");
}

RpcServer::RpcServer(Listener& listener, const Identity& identity, std::size_t max_message_bytes,
                     grpc::Service& service)
    : listener_(listener) {
  grpc::SslServerCredentialsOptions tls(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  tls.pem_root_certs = identity.authority;
  tls.pem_key_cert_pairs.push_back({identity.key, identity.certificate});

  // Debian builds Abseil with this debugging aid on, and it takes a global lock for every mutex.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
      grpc::SslServerCredentials(tls));
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 20'000);
  // A certificate is checked when a connection is made, so none may outlive its expiry by much.
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, 3'600'000);
  builder.SetMaxReceiveMessageSize(static_cast<int>(max_message_bytes));
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxThreads));
  // Threads beyond this number end when their call does, and each has to be made again.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kIdleThreads);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.RegisterService(&service);
  server_ = builder.BuildAndStart();
  if (!server_) throw Error("gRPC cannot start a server with this identity");
  listener_.start([acceptor = acceptor_.get()](int socket, int connection) {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters;
    parameters.listener_fd = socket;
    parameters.fd = connection;
    acceptor->HandleNewConnection(&parameters);
  });
}

void RpcServer::set_health(const std::string& service, bool serving) {
  server_->GetHealthCheckService()->SetServingStatus(service, serving);
}

void RpcServer::stop(std::chrono::seconds grace) {
  listener_.stop();
  server_->GetHealthCheckService()->Shutdown();
  server_->Shutdown(Clock::now() + grace);
}

Channel::Channel(const std::string& address, const Identity& identity, Role server)
    : address_(address),
      identity_(identity),
      server_(server),
      credentials_(grpc::SslCredentials({identity.authority, identity.key, identity.certificate})) {
  // Naming the resolver keeps a host called "unix" or "xds" from being taken for one.
  const Address parsed(address);
  target_ = (!parsed.is_numeric()    ? "dns:///"
             : parsed.host[0] == '[' ? "ipv6:"
                                     : "ipv4:") +
            address;
  arguments_.SetSslTargetNameOverride(tls_name(server));
  arguments_.SetMaxReceiveMessageSize(kMaxReplyBytes);
  // With keepalive, gRPC also gives up a connection whose bytes go unacknowledged for the timeout.
  // Servers refuse pings that come more often than every five minutes.
  arguments_.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 360'000);
  arguments_.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
  arguments_.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments_.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments_.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
}

// A channel that has failed backs off, and then reconnects only as far as someone polls it, which
// calls that fail at once never do. A new one tries at once.
std::shared_ptr<grpc::Channel> Channel::usable() const {
  const std::lock_guard lock(mutex_);
  if (!channel_ || channel_->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE) {
    channel_ = grpc::CreateCustomChannel(target_, credentials_, arguments_);
  }
  return channel_;
}

void Channel::run(Deadline deadline, const Body& body) const {
  const std::shared_ptr<grpc::Channel> channel = usable();
  grpc::ClientContext context;
  context.set_deadline(deadline);
  const std::stop_callback cancel(closing_.get_token(), [&] { context.TryCancel(); });
  const grpc::Status status = body(channel, context);
  if (status.ok()) return;
  if (status.error_code() == Code::UNAVAILABLE &&
      channel->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE) {
    throw_connection_fault(address_, identity_, server_);
  }
  Limit limit = Limit::None;
  if (status.error_code() == Code::RESOURCE_EXHAUSTED) {
    for (const auto& [key, value] : context.GetServerTrailingMetadata()) {
      for (const Limit known : {Limit::Rate, Limit::Attempts}) {
        if (key == kLimitTrailer && value == kLimitNames[static_cast<int>(known)]) limit = known;
      }
    }
  }
  throw CallError(status.error_code(), status.error_message(), limit);
}

}  // namespace faceveil::service
