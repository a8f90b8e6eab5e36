// What the review page may ask. It is the page's own, and no interface for other programs.
#pragma once

#include "apps/http/server.hpp"
#include "apps/video/review/desk.hpp"

namespace faceveil::cli {

http::Reply route(Desk& desk, const http::Call& call);

}  // namespace faceveil::cli
