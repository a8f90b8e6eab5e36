// The only file that includes gRPC. It makes the few calls that generated stubs would, for all
// methods at once: on the wire, a single request or reply is a stream of one.
#include "host/service/rpc.hpp"

#include <absl/synchronization/mutex.h>
#include <arpa/inet.h>
#include <fmt/format.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/client_unary_call.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/method_handler.h>
#include <grpcpp/support/sync_stream.h>

#include <charconv>
#include <cstdint>
#include <mutex>
#include <stop_token>

#include "host/service/listener.hpp"

namespace faceveil::service {
namespace {

using grpc::internal::RpcMethod;
using ServerStream = grpc::ServerReaderWriter<Message, Message>;

constexpr int kMaxThreads = 1024;  // of a server; a call beyond them is refused
constexpr int kIdleThreads = 64;

// HOST:PORT, where an IPv6 address stands in brackets.
std::pair<std::string, std::uint16_t> split_address(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  std::string host = address.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  const char* end = address.data() + address.size();
  std::uint16_t port = 0;
  const auto parsed = std::from_chars(address.data() + (colon + 1), end, port);
  if (colon == std::string::npos || parsed.ec != std::errc() || parsed.ptr != end || host.empty() ||
      host.find_first_of(bracketed ? "/?# " : ":/?# ") != std::string::npos) {
    throw UsageError(
        fmt::format("'{}' is not an address; write HOST:PORT, as in 127.0.0.1:7450", address));
  }
  return {host, port};
}

bool is_ip_address(const std::string& host) {
  in6_addr parsed{};
  return host.starts_with('[')
             ? inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &parsed) == 1
             : inet_pton(AF_INET, host.c_str(), &parsed) == 1;
}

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

class ServerCall final : public Call {
 public:
  ServerCall(grpc::ServerContext& context, ServerStream& stream)
      : context_(context), stream_(stream), peer_(peer_of(*context.auth_context())) {}

  const Peer& peer() const override { return peer_; }
  Deadline deadline() const override { return context_.deadline(); }

  void require_caller() const override {
    if (Clock::now() >= deadline()) throw CallError(Code::DeadlineExceeded, "the deadline passed");
    if (context_.IsCancelled()) throw CallError(Code::Cancelled, "the call was cancelled");
  }

  void read(Message& message) override {
    if (stream_.Read(&message)) return;
    throw CallError(Code::InvalidArgument, "a request is missing, malformed or too large");
  }

  void write(const Message& message) override {
    if (!stream_.Write(message)) throw CallError(Code::Cancelled, "the call was cancelled");
  }

  void reply(const Message& message) override { stream_.WriteLast(message, {}); }

 private:
  grpc::ServerContext& context_;
  ServerStream& stream_;
  Peer peer_;
};

class HandlerService final : public grpc::Service {
 public:
  HandlerService(Handlers handlers, Listener& listener) : handlers_(std::move(handlers)) {
    for (const auto& entry : handlers_) {
      const auto run = [&entry, &listener](Service*, grpc::ServerContext* context,
                                           ServerStream* stream) {
        const Listener::CallInFlight in_flight(listener, context->peer());
        try {
          ServerCall call(*context, *stream);
          entry.second(call);
          return grpc::Status();
        } catch (const CallError& error) {
          return grpc::Status(static_cast<grpc::StatusCode>(error.code()), error.what());
        }
      };
      AddMethod(new grpc::internal::RpcServiceMethod(
          entry.first.c_str(), RpcMethod::BIDI_STREAMING,
          new grpc::internal::BidiStreamingHandler<Service, Message, Message>(run, this)));
    }
  }

 private:
  Handlers handlers_;
};

void require_ok(const grpc::Status& status) {
  if (status.ok()) return;
  const auto code = static_cast<Code>(status.error_code());
  const std::string message = status.error_message();
  // gRPC files these under "unavailable", and tells them apart in words alone.
  if (code == Code::Unavailable &&
      message.starts_with("failed to connect to all addresses; last error: ")) {
    if (message.find("Ssl handshake failed") != std::string::npos) {
      throw CallError(Code::Unauthenticated,
                      "the TLS handshake failed; are both certificates in date, and from the same "
                      "authority?");
    }
    if (message.find("is not in peer certificate") != std::string::npos) {
      throw CallError(Code::Unauthenticated,
                      "its certificate is for another role; is this the right port?");
    }
    throw CallError(
        code, fmt::format("cannot connect ({}); is the server running, and does it listen there?",
                          message.substr(message.rfind(": ") + 2)));
  }
  throw CallError(code, message);
}

class ClientStream final : public Stream {
 public:
  ClientStream(grpc::Channel& channel, const char* method, Deadline deadline) {
    context_.set_deadline(deadline);
    stream_.reset(grpc::internal::ClientReaderWriterFactory<Message, Message>::Create(
        &channel, RpcMethod(method, RpcMethod::BIDI_STREAMING), &context_));
  }

  ~ClientStream() override {
    if (ended_) return;
    context_.TryCancel();
    stream_->Finish();
  }

  void write(const Message& message) override {
    if (stream_->Write(message)) return;
    end();
    throw CallError(Code::Internal, "the server ended the call early");
  }

  bool read(Message& message) override {
    if (stream_->Read(&message)) return true;
    end();
    return false;
  }

  void finish(Message& reply) override {
    stream_->WritesDone();
    if (!read(reply)) throw CallError(Code::Internal, "the server sent no reply");
    end();
  }

 private:
  void end() {
    ended_ = true;
    require_ok(stream_->Finish());
  }

  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<Message, Message>> stream_;
  bool ended_ = false;
};

}  // namespace

struct RpcServer::Impl {
  Impl(const std::string& host, std::uint16_t port, Handlers handlers)
      : listener(host, port),
        service(std::make_unique<HandlerService>(std::move(handlers), listener)) {}
  Listener listener;
  std::unique_ptr<grpc::Service> service;
  std::unique_ptr<grpc::Server> server;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor;
  std::string address;
};

RpcServer::RpcServer(const std::string& address, const Identity& identity,
                     std::size_t max_message_bytes, Handlers handlers) {
  const auto [host, port] = split_address(address);
  if (!is_ip_address(host)) {
    throw UsageError(fmt::format(
        "cannot listen on the name '{}'; give an address, such as 127.0.0.1 or 0.0.0.0", host));
  }
  try {
    impl_ = std::make_unique<Impl>(host.starts_with('[') ? host.substr(1, host.size() - 2) : host,
                                   port, std::move(handlers));
  } catch (const Error& error) {
    throw Error(fmt::format("cannot listen on {}: {}", address, error.what()));
  }
  impl_->address = fmt::format("{}:{}", host, impl_->listener.port());
  grpc::SslServerCredentialsOptions tls(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  tls.pem_root_certs = identity.authority;
  tls.pem_key_cert_pairs.push_back({identity.key, identity.certificate});

  // Debian builds Abseil with this debugging aid on, and it takes a global lock for every mutex.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  impl_->acceptor = builder.experimental().AddExternalConnectionAcceptor(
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
  builder.RegisterService(impl_->service.get());
  impl_->server = builder.BuildAndStart();
  if (!impl_->server) throw Error("gRPC cannot start a server with this identity");
  impl_->listener.start([acceptor = impl_->acceptor.get()](int listener, int connection) {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters;
    parameters.listener_fd = listener;
    parameters.fd = connection;
    acceptor->HandleNewConnection(&parameters);
  });
}

RpcServer::~RpcServer() { stop(std::chrono::seconds(0)); }

const std::string& RpcServer::address() const { return impl_->address; }

void RpcServer::set_health(const std::string& service, bool serving) {
  impl_->server->GetHealthCheckService()->SetServingStatus(service, serving);
}

void RpcServer::stop(std::chrono::seconds grace) {
  impl_->listener.stop();
  impl_->server->GetHealthCheckService()->Shutdown();
  impl_->server->Shutdown(Clock::now() + grace);
}

struct Channel::Impl {
  // A channel that has failed backs off, and then reconnects only as far as someone polls it, which
  // calls that fail at once never do. A new one tries at once.
  std::shared_ptr<grpc::Channel> usable() {
    const std::lock_guard lock(mutex);
    if (!channel || channel->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE) {
      channel = grpc::CreateCustomChannel(target, credentials, arguments);
    }
    return channel;
  }

  std::string target;
  std::shared_ptr<grpc::ChannelCredentials> credentials;
  grpc::ChannelArguments arguments;
  std::mutex mutex;
  std::shared_ptr<grpc::Channel> channel;
  std::stop_source closing;
};

Channel::Channel(const std::string& address, const Identity& identity, Role server)
    : impl_(std::make_unique<Impl>()) {
  // Naming the resolver keeps a host called "unix" or "xds" from being taken for one.
  const std::string host = split_address(address).first;
  const char* resolver = !is_ip_address(host) ? "dns:///" : host[0] == '[' ? "ipv6:" : "ipv4:";
  grpc::ChannelArguments& arguments = impl_->arguments;
  arguments.SetSslTargetNameOverride(tls_name(server));
  arguments.SetMaxReceiveMessageSize(kMaxReplyBytes);
  // With keepalive, gRPC also gives up a connection whose bytes go unacknowledged for the timeout.
  // Servers refuse pings that come more often than every five minutes.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 360'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  impl_->target = resolver + address;
  impl_->credentials =
      grpc::SslCredentials({identity.authority, identity.key, identity.certificate});
}

Channel::~Channel() = default;

void Channel::call(const char* method, const Message& request, Message& reply,
                   Deadline deadline) const {
  grpc::ClientContext context;
  context.set_deadline(deadline);
  const std::stop_callback cancel(impl_->closing.get_token(), [&] { context.TryCancel(); });
  require_ok(grpc::internal::BlockingUnaryCall(
      impl_->usable().get(), RpcMethod(method, RpcMethod::NORMAL_RPC), &context, request, &reply));
}

void Channel::close() { impl_->closing.request_stop(); }

std::unique_ptr<Stream> Channel::open(const char* method, Deadline deadline) const {
  return std::make_unique<ClientStream>(*impl_->usable(), method, deadline);
}

}  // namespace faceveil::service
