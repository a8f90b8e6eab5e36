#include "apps/http/connection.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>

#include <algorithm>
#include <array>

namespace faceveil::http {
namespace {

constexpr std::chrono::duration<double> kLongestSilence{3};
constexpr double kSlowestBytesPerSecond = 16 << 10;
constexpr int kPollMilliseconds = 100;
constexpr std::size_t kLargestStep = 1 << 20;

}  // namespace

Connection::Connection(int socket, SSL_CTX* tls, std::function<bool()> is_stopping)
    : socket_(socket),
      is_stopping_(std::move(is_stopping)),
      buffered_(BIO_new(BIO_f_buffer()), BIO_free_all) {
  BIO_socket_nbio(socket, 1);
  const auto append = [&](BIO* next) {
    if (next != nullptr && buffered_) return static_cast<void>(BIO_push(buffered_.get(), next));
    // With a link missing it could speak in the clear, so it says nothing.
    BIO_free_all(next);
    buffered_.reset();
  };
  if (tls != nullptr) append(BIO_new_ssl(tls, 0));
  append(BIO_new_socket(socket, BIO_NOCLOSE));
}

// A socket that is closed with bytes unread is reset, and the client would lose a refusal.
Connection::~Connection() {
  BIO_ssl_shutdown(buffered_.get());
  shutdown(socket_, SHUT_WR);
  BIO* const raw = BIO_find_type(buffered_.get(), BIO_TYPE_SOCKET);
  std::array<char, 1 << 16> ignored;
  const auto end = std::chrono::steady_clock::now() + kLongestSilence;
  while (unread_bytes_ > 0 && raw != nullptr && std::chrono::steady_clock::now() < end &&
         transfer(raw, true, [&] { return BIO_read(raw, ignored.data(), ignored.size()); }) > 0) {
  }
  buffered_.reset();
  close(socket_);
  ERR_clear_error();
}

void Connection::expect_body(const httplib::Request& request, std::size_t most) {
  readable_bytes_ = most;
  if (!request.has_header("Transfer-Encoding"))
    unread_bytes_ = request.get_header_value<std::uint64_t>("Content-Length");
}

ssize_t Connection::read(char* bytes, std::size_t size) {
  const int most = static_cast<int>(std::min({size, readable_bytes_, kLargestStep}));
  if (most == 0) return -1;
  BIO* const bio = buffered_.get();
  const ssize_t count = transfer(bio, true, [&] { return BIO_read(bio, bytes, most); });
  if (count <= 0) return count;
  readable_bytes_ -= count;
  unread_bytes_ -= std::min<std::uint64_t>(unread_bytes_, count);
  return count;
}

ssize_t Connection::write(const char* bytes, std::size_t size) {
  BIO* const bio = BIO_next(buffered_.get());
  for (std::size_t done = 0; done < size;) {
    const int most = static_cast<int>(std::min(size - done, kLargestStep));
    const ssize_t count = transfer(bio, false, [&] { return BIO_write(bio, bytes + done, most); });
    if (count <= 0) return -1;
    done += count;
  }
  return static_cast<ssize_t>(size);
}

ssize_t Connection::transfer(BIO* bio, bool is_reading, const std::function<int()>& step) {
  for (Seconds silence{0}; bio != nullptr;) {
    if (const int count = step(); count > 0) {
      if (!is_stopping_()) allowance_ += Seconds(count / kSlowestBytesPerSecond);
      return count;
    }
    if (BIO_should_retry(bio) == 0) break;
    if (is_stopping_())
      allowance_ = is_reading ? Seconds(0) : std::min(allowance_, kLongestSilence);
    if (silence >= kLongestSilence || allowance_ <= Seconds(0)) break;
    pollfd ready = {socket_, static_cast<short>(BIO_should_write(bio) != 0 ? POLLOUT : POLLIN), 0};
    const auto start = std::chrono::steady_clock::now();
    const bool has_news = poll(&ready, 1, kPollMilliseconds) > 0;
    const Seconds waited = std::chrono::steady_clock::now() - start;
    allowance_ -= waited;
    silence = has_news ? Seconds(0) : silence + waited;
  }
  return -1;
}

}  // namespace faceveil::http
