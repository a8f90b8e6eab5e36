// One client's socket, with the limits on time and length that the HTTP library lacks.
#pragma once

#include <httplib.h>
#include <openssl/bio.h>

#include <chrono>
#include <functional>
#include <memory>

namespace faceveil::http {

// A client may be silent for 3 s, and may keep us waiting for 10 s in all, and a second more for
// every 16 kB that it sends or takes. The head of its request may have 32 kB.
class Connection : public httplib::Stream {
 public:
  // Takes over the socket. `tls` may be null. Once the server `is_stopping`, nothing more is read.
  Connection(int socket, SSL_CTX* tls, std::function<bool()> is_stopping);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() override;

  // Once the head is read. At most `most` bytes of the body will be.
  void expect_body(const httplib::Request& request, std::size_t most);

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  ssize_t read(char* bytes, std::size_t size) override;
  ssize_t write(const char* bytes, std::size_t size) override;
  void get_remote_ip_and_port(std::string&, int&) const override {}
  void get_local_ip_and_port(std::string&, int&) const override {}
  socket_t socket() const override { return socket_; }
  // Later versions of the library ask for these too.
  bool wait_readable() const { return true; }
  bool wait_writable() const { return true; }
  std::time_t duration() const { return 0; }

 private:
  using Seconds = std::chrono::duration<double>;

  // Repeats `step` until it moves bytes or fails, or the client's time is up.
  ssize_t transfer(BIO* bio, bool is_reading, const std::function<int()>& step);

  int socket_;
  std::function<bool()> is_stopping_;
  std::unique_ptr<BIO, decltype(&BIO_free_all)> buffered_;  // the library reads byte by byte
  std::size_t readable_bytes_ = 32 << 10;
  std::uint64_t unread_bytes_ = UINT64_MAX;
  Seconds allowance_{10};
};

}  // namespace faceveil::http
