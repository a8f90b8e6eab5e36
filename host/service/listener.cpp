#include "host/service/listener.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <vector>

#include "faceveil/error.hpp"
#include "host/service/address.hpp"

namespace faceveil::service {
namespace {

constexpr std::size_t kMostConnections = 16'384;
constexpr std::chrono::milliseconds kRoomWait{2};
constexpr int kUnacknowledgedMilliseconds = 20'000;

// Returns -1, with errno set, if it cannot listen there.
int listen_on(const std::string& host, std::uint16_t port) {
  const addrinfo wanted = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  errno = EADDRNOTAVAIL;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found) != 0) return -1;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  const int listener = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (listener < 0) return -1;
  const auto set = [&](int level, int option, int value) {
    setsockopt(listener, level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_REUSEADDR, 1);
  if (found->ai_family == AF_INET6) set(IPPROTO_IPV6, IPV6_V6ONLY, 0);
  // Its connections inherit these.
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, kUnacknowledgedMilliseconds);
  if (bind(listener, found->ai_addr, found->ai_addrlen) == 0 && listen(listener, SOMAXCONN) == 0) {
    return listener;
  }
  const int cause = errno;
  close(listener);
  errno = cause;
  return -1;
}

// As in gRPC, 0.0.0.0 takes IPv6 too where there is any.
int open_listener(const std::string& text) {
  const Address address(text);
  const std::string& host = address.host;
  if (!address.is_numeric()) {
    throw UsageError(fmt::format(
        "cannot listen on the name '{}'; give an address, such as 127.0.0.1 or 0.0.0.0", host));
  }
  int listener = host == "0.0.0.0" ? listen_on("::", address.port) : -1;
  if (listener < 0) {
    listener =
        listen_on(host.starts_with('[') ? host.substr(1, host.size() - 2) : host, address.port);
  }
  if (listener < 0) throw Error(fmt::format("cannot listen on {}: {}", text, last_error()));
  return listener;
}

struct Endpoint {
  std::string host, port;
};

Endpoint endpoint_of(const sockaddr_storage& address, socklen_t size) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(reinterpret_cast<const sockaddr*>(&address), size, host.data(), host.size(),
              port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  constexpr std::string_view kMapped = "::ffff:";
  const std::string_view name = host.data();
  const bool ipv4 = name.starts_with(kMapped) && name.find('.') != std::string_view::npos;
  return {std::string(name.substr(ipv4 ? kMapped.size() : 0)), port.data()};
}

// "ipv4:10.0.0.1:80" and "ipv6:%5B::1%5D:80", or "ipv6:[::1]:80", become "10.0.0.1:80" and
// "::1:80".
std::string plain_peer(std::string peer) {
  peer.erase(0, peer.find(':') + 1);
  for (const std::string_view bracket : {"%5B", "%5D", "[", "]"}) {
    if (const std::size_t at = peer.find(bracket); at != std::string::npos) {
      peer.erase(at, bracket.size());
    }
  }
  return peer;
}

// 0 unless it is an open socket.
ino_t socket_inode(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

std::size_t most_connections() {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::clamp<std::size_t>(descriptors.rlim_cur / 2, 1, kMostConnections);
}

}  // namespace

Listener::Listener(const std::string& address) : socket_(open_listener(address)) {
  sockaddr_storage bound{};
  socklen_t size = sizeof bound;
  getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&bound), &size);
  address_ = fmt::format("{}:{}", Address(address).host, endpoint_of(bound, size).port);
}

void Listener::start(std::function<void(int, int)> hand_over) {
  thread_ = std::jthread([this, hand_over = std::move(hand_over)](const std::stop_token& stop) {
    for (pollfd waiting = {socket_.get(), POLLIN}; !stop.stop_requested();) {
      poll(&waiting, 1, -1);
      if (const int connection = accept_one(); connection >= 0) {
        hand_over(socket_.get(), connection);
      } else {
        std::this_thread::sleep_for(kRoomWait);
      }
    }
  });
}

void Listener::stop() {
  thread_.request_stop();
  shutdown(socket_.get(), SHUT_RDWR);  // which ends its poll
  if (thread_.joinable()) thread_.join();
}

int Listener::accept_one() {
  const std::lock_guard lock(mutex_);
  if (const std::size_t most = most_connections();
      connections_.size() >= most && !make_room(most)) {
    return -1;
  }
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  const int connection = accept4(socket_.get(), reinterpret_cast<sockaddr*>(&address), &size,
                                 SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (connection >= 0) {
    const auto [host, port] = endpoint_of(address, size);
    connections_.emplace(fmt::format("{}:{}", host, port),
                         Connection{connection, socket_inode(connection), ++uses_});
  } else if (errno == EMFILE || errno == ENFILE) {
    make_room(connections_.size());
  }
  return connection;
}

// Strangers, who have made no call, go first, so that they cannot push clients out. But the newest
// of them go last, for some may be clients in their handshake.
bool Listener::make_room(std::size_t most) {
  std::erase_if(connections_, [](const auto& entry) {
    return socket_inode(entry.second.descriptor) != entry.second.inode;
  });
  std::vector<Connection*> idle;
  std::size_t staying = 0;
  for (auto& [peer, connection] : connections_) {
    if (connection.evicted) continue;
    ++staying;
    if (!calls_.contains(peer)) idle.push_back(&connection);
  }
  std::ranges::sort(
      idle, {}, [](const Connection* one) { return std::pair(one->has_called, one->last_use); });
  const auto clients = std::ranges::find(idle, true, &Connection::has_called);
  std::rotate(clients - std::min<std::ptrdiff_t>(clients - idle.begin(), most / 4), clients,
              idle.end());
  // Several at once, or every new connection would cost a pass over all. gRPC closes them.
  for (Connection* connection : idle) {
    if (staying-- + most / 16 < most) break;
    shutdown(connection->descriptor, SHUT_RDWR);
    connection->evicted = true;
  }
  return connections_.size() < most;
}

Listener::CallInFlight::CallInFlight(Listener& listener, const std::string& peer)
    : listener_(listener), peer_(plain_peer(peer)) {
  const std::lock_guard lock(listener_.mutex_);
  ++listener_.calls_[peer_];
}

Listener::CallInFlight::~CallInFlight() {
  const std::lock_guard lock(listener_.mutex_);
  if (--listener_.calls_[peer_] == 0) listener_.calls_.erase(peer_);
  for (auto [entry, end] = listener_.connections_.equal_range(peer_); entry != end; ++entry) {
    entry->second.has_called = true;
    entry->second.last_use = ++listener_.uses_;
  }
}

}  // namespace faceveil::service
