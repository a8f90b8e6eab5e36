#include "apps/match/gateway/gateway.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "apps/match/opening.hpp"
#include "apps/match/service_api.hpp"
#include "faceveil/files.hpp"
#include "faceveil/fit.hpp"

namespace faceveil::match {
namespace {

using cli::Json;

constexpr std::string_view kPerson = "/v1/people/";

http::Reply json_reply(int status, const Json& body) {
  return {status, cli::json_text(body) + '\n', "application/json"};
}

// No gallery has an id that it would not take.
std::string known_id(std::string_view id) {
  try {
    return canonical_id(id, IdUse::Lookup);
  } catch (const Error& error) {
    throw UnknownId(error.what());
  }
}

// Runs `check`, whose Error means that a sound request does not suit this gallery.
template <class Check>
auto usable(Check check) {
  try {
    return check();
  } catch (const Error& error) {
    throw Rejection(409, "unusable", error.what());
  }
}

Embeddings row_of(const Body& body) { return {body.embedding, body.embedding.size(), "the face"}; }

}  // namespace

http::Reply json_error(int status, const char* reason, const std::string& message) {
  return json_reply(status, {{"error", cli::with_flags(message)}, {"reason", reason}});
}

void Token::read(const std::string& path) {
  std::string text;
  open_input(path) >> text;
  text = without_byte_order_mark(text);
  http::check_token(text, path);
  const std::lock_guard lock(mutex_);
  text_ = text;
}

bool Token::is(const std::string& given) const {
  const std::lock_guard lock(mutex_);
  return http::is_same_token(given, text_);
}

struct Gateway::Route {
  std::string_view method, path;  // a path that ends in a slash is followed by an id
  Json (Gateway::*answer)(const http::Call&);
  int status = 200;
};

std::span<const Gateway::Route> Gateway::routes() {
  static const Route kRoutes[] = {
      {"GET", "/openapi.json", &Gateway::describe}, {"GET", "/health", &Gateway::health},
      {"POST", "/v1/verify", &Gateway::verify},     {"POST", "/v1/identify", &Gateway::identify},
      {"GET", "/v1/people", &Gateway::list},        {"POST", "/v1/people", &Gateway::enrol, 201},
      {"DELETE", kPerson, &Gateway::remove}};
  return kRoutes;
}

std::vector<const Gateway::Route*> Gateway::routes_to(const std::string& path) {
  std::vector<const Route*> found;
  for (const Route& route : routes()) {
    if (route.path == kPerson ? path.starts_with(kPerson) : path == route.path) {
      found.push_back(&route);
    }
  }
  return found;
}

Gateway::Gateway(const Request& request, Engine& engine, const Token& token)
    : request_(request), token_(token), gallery_(open_gallery(request, engine, [] {})) {
  if (!is_address(request.gallery)) {
    if (!request.identity) throw UsageError("a gallery's file needs its secret key: give -i");
    budgets_.emplace(request.gallery, "serve-http", request.service->limits);
  }
  try {
    if (!gallery_->settings().model) {
      throw Error("the gallery names no face model; 'create --model' makes one that does");
    }
    embed_ = photo_embedder(request, gallery_->settings());
  } catch (const Error& error) {
    if (!request.photos->options.model.empty()) throw;
    why_no_photos_ = fmt::format("it takes no photos: {}", error.what());
    note(request, why_no_photos_);
  }
}

std::optional<http::Reply> Gateway::objection(const http::Call& call) const {
  std::vector<std::string_view> allowed;
  for (const Route* route : routes_to(call.path)) allowed.push_back(route->method);
  if (allowed.empty()) return json_error(404, "no-such-path", "/openapi.json lists the calls");
  if (std::ranges::count(allowed, call.method) == 0) {
    http::Reply reply = json_error(405, "malformed", "this path takes another method");
    reply.headers["Allow"] = fmt::to_string(fmt::join(allowed, ", "));
    return reply;
  }
  if (!call.path.starts_with("/v1/")) return {};
  if (token_.is(call.token)) {
    // Or ?template=2 would erase a whole person.
    if (call.query.empty()) return {};
    return json_error(400, "malformed", "no call takes a query");
  }
  http::Reply reply = json_error(
      401, "no-token",
      call.token.empty() ? "send the header Authorization: Bearer TOKEN" : "the token is wrong");
  reply.headers["WWW-Authenticate"] = "Bearer";
  return reply;
}

http::Reply Gateway::answer(const http::Call& call) try {
  if (std::optional<http::Reply> reply = objection(call)) return *reply;
  const std::vector<const Route*> found = routes_to(call.path);
  const Route& route = **std::ranges::find(found, call.method, &Route::method);
  return json_reply(route.status, (this->*route.answer)(call));
} catch (const Rejection& error) {
  return json_error(error.status, error.reason, error.what());
} catch (const UnknownId& error) {
  return json_error(404, "unknown-id", error.what());
} catch (const Refused& error) {
  return json_error(403, "refused", error.what());
} catch (const Locked& error) {
  return json_error(423, "locked", error.what());
} catch (const RateLimited& error) {
  return json_error(429, "rate-limited", error.what());
} catch (const Unreachable& error) {
  return json_error(503, "unreachable", error.what());
} catch (const Error& error) {
  cli::print_warning(error.what());
  return json_error(500, "failed", error.what());
}

Body Gateway::face_in(const http::Call& call,
                      std::initializer_list<std::string_view> fields) const {
  const Encoding& encoding = gallery_->settings().encoding;
  Body body = Body::parse(call.body, encoding.dim(), fields);
  usable([&] {
    if (body.photo && !embed_) throw Error(why_no_photos_);
    if (body.photo) body.embedding = embed_(*body.photo);
    require_encodable(encoding, row_of(body));
    require_fit(profile_of(encoding), row_of(body));
  });
  return body;
}

Json Gateway::describe(const http::Call& /*call*/) {
  static const http::PageFiles files = {
#include "gateway/description.inc"
  };
  Json description = Json::parse(files.at("/openapi.json"));
  Json& embedding = description["components"]["schemas"]["Embedding"];
  embedding["minItems"] = embedding["maxItems"] = gallery_->settings().encoding.dim();
  return description;
}

// Whoever asks has no token, and so is not told the cause.
Json Gateway::health(const http::Call& /*call*/) {
  try {
    gallery_->size();
    if (budgets_ || is_gallery_serving(request_)) return {{"healthy", true}};
  } catch (const Error& error) {
    cli::print_warning(error.what());
  }
  throw Rejection(503, "unreachable", "the gallery can give no decisions");
}

Json Gateway::verify(const http::Call& call) {
  const Body body = face_in(call, {"id"});
  const std::string id = known_id(body.id);
  const bool match = budgets_ ? budgets_->verify(*gallery_, row_of(body), id)
                              : gallery_->verify(row_of(body), {&id, 1}, {}).front().match;
  return {{"id", id}, {"match", match}};
}

Json Gateway::identify(const http::Call& call) {
  const Body body = face_in(call, {"top"});
  bool complete = true;
  const MatchOptions options = {.top = body.top, .on_incomplete = [&] { complete = false; }};
  std::vector<std::string> ids;
  if (budgets_) {
    ids = budgets_->identify(*gallery_, row_of(body), options);
  } else {
    for (const Match& one : gallery_->identify(row_of(body), options)) {
      if (one.match) ids.push_back(one.id);
    }
  }
  return {{"id", ids.empty() ? Json() : Json(ids[0])},
          {"match", !ids.empty()},
          {"ids", ids},
          {"complete", complete}};
}

Json Gateway::enrol(const http::Call& call) {
  const Body body = face_in(call, {"id", "unique"});
  const std::string id = usable([&] { return canonical_id(body.id); });
  std::unique_lock one_at_a_time(unique_mutex_, std::defer_lock);
  if (body.unique) {
    one_at_a_time.lock();
    for (const Match& other : find_duplicates(*gallery_, row_of(body), {&id, 1})) {
      throw Rejection(409, "duplicate", fmt::format("this face is enrolled as {:?}", other.id));
    }
  }
  gallery_->enroll(row_of(body), {&id, 1}, {});
  return {{"id", id}};
}

Json Gateway::list(const http::Call& /*call*/) {
  Json people = Json::array();
  for (const auto& [id, templates] : gallery_->list()) {
    people.push_back({{"id", id}, {"templates", templates}});
  }
  return {{"people", people}};
}

Json Gateway::remove(const http::Call& call) {
  const std::string id = known_id(call.path.substr(kPerson.size()));
  return {{"id", id}, {"templates", gallery_->remove({&id, 1})}};
}

}  // namespace faceveil::match
