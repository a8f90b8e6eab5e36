// A server's /metrics and /health.
#pragma once

#include "apps/http/server.hpp"
#include "faceveil/service.hpp"

namespace faceveil::match {

http::Reply monitor(Server& server, const http::Call& call);

}  // namespace faceveil::match
