// serve-http.
#include "apps/match/gateway/gateway.hpp"
#include "apps/match/serve/signals.hpp"

namespace faceveil::match {

void serve_http(const Request& request) {
  const ServiceRequest& service = *request.service;
  const std::string& listen = service.server.listen;
  const http::Address address = http::Address::parse(listen.empty() ? kGatewayAddress : listen);
  if (!address.is_loopback() && service.https_certificate.empty()) {
    throw UsageError(
        "faces and the token would cross the network in the clear; listen on 127.0.0.1, or give "
        "--https-certificate and --https-key");
  }
  Token token(service.token_file);
  // Before the signals are taken over, so that Ctrl-C ends the question for a passphrase.
  Engine engine(request.common.engine());
  std::shared_ptr<Gateway> gateway = std::make_shared<Gateway>(request, engine, token);
  prepare_to_serve();
  std::mutex mutex;
  const auto current = [&] {
    const std::lock_guard lock(mutex);
    return gateway;
  };

  const http::Server server(
      address, [&](const http::Call& call) { return current()->answer(call); },
      {.max_body_bytes = kMaxGatewayBody,
       .objection = [&](const http::Call& call) { return current()->objection(call); },
       .refusal =
           [](int status, const std::string& cause) {
             return json_error(status, status == 500 ? "failed" : "malformed", cause);
           },
       .certificate = service.https_certificate,
       .key = service.https_key});
  note(request, fmt::format("The gateway is listening on http{}://{}",
                            service.https_certificate.empty() ? "" : "s", server.address().text()));
  serve_until_stopped([&] {
    token.read(service.token_file);  // first, so that a leaked one goes even if the gallery is down
    auto next = std::make_shared<Gateway>(request, engine, token);
    const std::lock_guard lock(mutex);
    gateway.swap(next);
    note(request, "The gateway has opened its files again");
  });
}

}  // namespace faceveil::match
