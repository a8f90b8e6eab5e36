// A gallery as JSON over HTTP. See docs/gateway.md.
#pragma once

#include <mutex>

#include "apps/http/server.hpp"
#include "apps/match/gateway/body.hpp"
#include "apps/match/service_commands.hpp"

namespace faceveil::match {

inline constexpr std::size_t kMaxGatewayBody = 16'000'000;

http::Reply json_error(int status, const char* reason, const std::string& message);

// What callers must send. Threads may share it.
class Token {
 public:
  explicit Token(const std::string& path) { read(path); }

  void read(const std::string& path);
  bool is(const std::string& given) const;

 private:
  mutable std::mutex mutex_;
  std::string text_;
};

// Threads may share it.
class Gateway {
 public:
  // Reads the keys, and opens the gallery.
  Gateway(const Request& request, Engine& engine, const Token& token);

  // Why a call is not answered, as far as its headers tell.
  std::optional<http::Reply> objection(const http::Call& call) const;
  http::Reply answer(const http::Call& call);

 private:
  struct Route;
  static std::span<const Route> routes();
  static std::vector<const Route*> routes_to(const std::string& path);

  cli::Json describe(const http::Call& call);
  cli::Json health(const http::Call& call);
  cli::Json verify(const http::Call& call);
  cli::Json identify(const http::Call& call);
  cli::Json enrol(const http::Call& call);
  cli::Json list(const http::Call& call);
  cli::Json remove(const http::Call& call);

  // With its photo embedded. Throws Rejection unless the face fits the gallery.
  Body face_in(const http::Call& call, std::initializer_list<std::string_view> fields) const;

  const Request& request_;
  const Token& token_;
  std::unique_ptr<Gallery> gallery_;
  std::optional<AttemptBudgets> budgets_;  // for a file; a server has its own
  EmbedPhoto embed_;
  std::string why_no_photos_;
  std::mutex unique_mutex_;
};

}  // namespace faceveil::match
