// gRPC with mutual TLS. Calls block, each on its thread.
#pragma once

#include <grpcpp/grpcpp.h>
#include <grpcpp/support/sync_stream.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>

#include "faceveil/error.hpp"
#include "host/service/identity.hpp"
#include "host/service/listener.hpp"

namespace faceveil::service {

inline constexpr int kMaxReplyBytes = 64 << 20;

using Clock = std::chrono::system_clock;
using Deadline = Clock::time_point;
using Code = grpc::StatusCode;

// What a caller has run into. It travels in a trailer.
enum class Limit { None, Rate, Attempts };
inline constexpr char kLimitTrailer[] = "faceveil-limit";
inline constexpr const char* kLimitNames[] = {"", "rate", "attempts"};

// How a call failed. A handler throws it to answer so, and a channel throws what was answered.
class CallError : public Error {
 public:
  CallError(Code code, const std::string& message, Limit limit = Limit::None)
      : Error(message), code_(code), limit_(limit) {}
  Code code() const { return code_; }
  Limit limit() const { return limit_; }

 private:
  Code code_;
  Limit limit_;
};

// What a certificate says of its holder.
struct Peer {
  std::string name;
  std::set<Role> roles;
};

// A call as its handler sees it.
class Call {
 public:
  explicit Call(const grpc::ServerContext& context);

  const Peer& peer() const { return peer_; }
  Deadline deadline() const { return context_.deadline(); }
  // Throws CallError if the caller has gone, or the deadline has passed.
  void require_caller() const;

 private:
  const grpc::ServerContext& context_;
  Peer peer_;
};

// Throws CallError if no sound message comes. gRPC does not tell a stream that was ended from one
// that broke, so each stream of the protocol says itself which message is its last.
template <class Request>
Request next_request(auto& stream) {
  Request request;
  if (stream.Read(&request)) return request;
  throw CallError(Code::INVALID_ARGUMENT, "a request is missing, malformed or too large");
}

class RpcServer {
 public:
  // Serves `service` and the standard health checks to the listener's connections.
  RpcServer(Listener& listener, const Identity& identity, std::size_t max_message_bytes,
            grpc::Service& service);
  ~RpcServer() { stop(std::chrono::seconds(0)); }

  void set_health(const std::string& service, bool serving);
  // Takes no more calls, and returns when those in flight have ended or, after `grace`, were cut.
  void stop(std::chrono::seconds grace);

 private:
  Listener& listener_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
};

// A connection that is made when needed, and again when lost. Threads may share it. Its calls throw
// CallError, with UNAUTHENTICATED if the server is not who it should be.
class Channel {
 public:
  // `address` is HOST:PORT; throws UsageError for another form.
  Channel(const std::string& address, const Identity& identity, Role server);

  // Has `body(channel, context)` make a call, and return its status.
  using Body =
      std::function<grpc::Status(const std::shared_ptr<grpc::Channel>&, grpc::ClientContext&)>;
  void run(Deadline deadline, const Body& body) const;

  template <class Stub, class Request, class Reply>
  Reply call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Reply*),
             const Request& request, Deadline deadline) const {
    Reply reply;
    run(deadline, [&](const auto& channel, grpc::ClientContext& context) {
      return (Stub(channel).*method)(&context, request, &reply);
    });
    return reply;
  }

  // Fails every call that is under way, and all later ones.
  void close() { closing_.request_stop(); }

  std::shared_ptr<grpc::Channel> usable() const;

 private:
  std::string address_, target_;
  Identity identity_;
  Role server_;
  std::shared_ptr<grpc::ChannelCredentials> credentials_;
  grpc::ChannelArguments arguments_;
  std::stop_source closing_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace faceveil::service
