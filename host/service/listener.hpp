// Accepts a server's connections in gRPC's place, which stops for good once it finds no descriptor.
// Connections may take half of the process's descriptors; past that, idle ones make room.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "host/base/posix.hpp"

namespace faceveil::service {

class Listener {
 public:
  // `address` is IP:PORT, where port 0 takes a free one. Throws UsageError for another form, and
  // Error if it cannot listen there.
  explicit Listener(const std::string& address);
  ~Listener() { stop(); }

  // With the port that it got.
  const std::string& address() const { return address_; }

  // `hand_over` gets each connection, on the listener's thread, and closes it in the end.
  void start(std::function<void(int listener, int connection)> hand_over);
  void stop();

  // Keeps a connection from counting as idle. `peer` is gRPC's name for its other end.
  class CallInFlight {
   public:
    CallInFlight(Listener& listener, const std::string& peer);
    CallInFlight(const CallInFlight&) = delete;
    CallInFlight& operator=(const CallInFlight&) = delete;
    ~CallInFlight();

   private:
    Listener& listener_;
    std::string peer_;
  };

 private:
  struct Connection {
    int descriptor;
    ino_t inode;  // tells whether the descriptor has been closed since
    std::uint64_t last_use;
    bool has_called = false, evicted = false;
  };

  // Returns a connection, or -1 if there is none to be had yet.
  int accept_one();
  // With the lock held. Returns whether fewer than `most` are open.
  bool make_room(std::size_t most);

  host::Descriptor socket_;
  std::string address_;
  std::mutex mutex_;
  std::multimap<std::string, Connection> connections_;  // by peer
  std::map<std::string, std::size_t> calls_;            // in flight, by peer
  std::uint64_t uses_ = 0;
  std::jthread thread_;
};

}  // namespace faceveil::service
