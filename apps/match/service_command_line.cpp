#include <fmt/format.h>

#include "apps/match/command_line.hpp"
#include "apps/match/options.hpp"
#include "apps/match/service_api.hpp"
#include "apps/match/service_commands.hpp"

namespace faceveil::match {
namespace {

constexpr int kDay = 86'400;
constexpr int kMegabyte = 1'000'000;

ServiceRequest& service_of(Request& request) {
  if (!request.service) request.service = std::make_shared<ServiceRequest>();
  return *request.service;
}

// A whole number of units, whose default is the target's value.
template <class T>
CLI::Option* add_setting(CLI::App& command, const std::string& flag, T& target, T unit, int min,
                         int max, const std::string& description) {
  const auto parse = [=, &target](const std::string& text) {
    target = unit * whole_number(flag, text, min, max);
  };
  return command
      .add_option_function<std::string>(flag, parse,
                                        fmt::format("{} (default: {})", description, target / unit))
      ->type_name("N");
}

void add_connection(CLI::App& command, ServiceRequest& service, const std::string& timeout) {
  add_text(command, "--tls", service.tls, "FOLDER",
           "For a server: your identity, from 'certs' (default: $FACEVEIL_TLS)");
  add_whole(command, "--timeout", service.timeout, 1, kDay,
            "For a server: seconds to wait for each answer (default: " + timeout + ")");
}

void add_server_options(CLI::App& command, ServiceRequest& service, const std::string& address) {
  add_text(command, "--tls", service.tls, "FOLDER", "The server's identity, from 'certs'")
      ->required();
  add_text(command, "--listen", service.server.listen, "IP:PORT",
           "Where to listen; port 0 takes a free one (default: " + address + ")");
  add_text(command, "--log", service.server.log, "FILE",
           "Append the log here (default: the standard output)");
  add_setting(command, "--max-timeout", service.server.max_deadline, std::chrono::seconds(1), 1,
              kDay, "The most seconds that a caller may allow a call");
  add_setting(command, "--grace", service.grace, 1, 0, kDay,
              "Seconds for calls to finish after SIGINT or SIGTERM");
  add_text(command, "--metrics", service.metrics, "HOST:PORT",
           "Serve /metrics and /health there, over plain HTTP");
  constexpr Protocol kProtocols[] = {Protocol::Masked, Protocol::Paper};
  add_named<Protocol>(command, "--protocol", service.protocol, kProtocols,
                      "Under paper, which is faster, the key server can work out the templates; "
                      "give it to both servers (default: masked)");
}

void add_budgets(CLI::App& command, GalleryLimits& limits, const std::string& when) {
  const auto add_limit = std::bind_front(add_setting<std::uint64_t>, std::ref(command));
  add_limit("--id-failures", limits.id_failures, 1, 1, kMostFailures,
            when + "Failed verifications of one id, which come back in 30 days");
  add_limit("--client-failures", limits.client_failures, 1, 1, kMostFailures,
            when + "Failed verifications of one client, which come back in a day");
  add_limit("--client-misses", limits.client_misses, 1, 1, kMostFailures,
            when + "Searches of one client that find nobody, which come back in a day");
}

void add_serve_gallery(CLI::App& app, Request& request) {
  CLI::App& command = add_command(
      app, request, serve_gallery, "serve-gallery", "Serve a gallery, without its secret key",
      "  faceveil-match serve-gallery staff.db --tls certs/gallery-server\n"
      "  faceveil-match serve-gallery staff.db --tls tls --listen 0.0.0.0:7450 --key-server "
      "vault:7451");
  ServiceRequest& service = service_of(request);
  add_gallery_file(command, request);
  add_server_options(command, service, kGalleryServerAddress);
  add_text(command, "--key-server", service.key_server, "HOST:PORT",
           fmt::format("Where serve-keys listens (default: {})", kKeyServerAddress));
  const auto add_limit = std::bind_front(add_setting<std::uint64_t>, std::ref(command));
  GalleryLimits& limits = service.limits;
  add_limit("--rate", limits.probes_per_minute, 1, 0, 2'000'000'000,
            "Probes a minute for each client; 0 for no limit");
  add_limit("--max-calls", limits.calls_per_client, 1, 1, 1000, "Calls at once for each client");
  add_limit("--max-request", limits.request_bytes, kMegabyte, 1, 1000, "Megabytes in one request");
  add_limit("--max-enrolment", limits.enrolment_bytes, kMegabyte, 1, 1'000'000,
            "Megabytes in all enrolments under way");
  add_limit("--max-per-id", limits.templates_per_id, 1, 1, 1'000'000, "Templates of one id");
  add_limit("--max-top", limits.top, 1, 1, 100, "Ids that identify gives for a probe");
  add_budgets(command, limits, "");
}

void add_serve_keys(CLI::App& app, Request& request) {
  CLI::App& command = add_command(
      app, request, serve_keys, "serve-keys",
      "Hold the secret key, and decide for a gallery server",
      "  faceveil-match serve-keys staff.json -i office.key --tls certs/key-server\n"
      "  faceveil-match serve-keys staff.json -i office.key --tls certs/key-server --fmr 0.00001");
  add_text(command, "SETTINGS", request.gallery, "FILE",
           "What 'settings' printed for the gallery, or the gallery itself")
      ->required();
  add_identity(command, request, "The gallery's secret key")->required();
  add_server_options(command, service_of(request), kKeyServerAddress);
  add_text(command, "--next-key", service_of(request).next_key, "NAME.key",
           "The one key to which 'rekey --key-server' may move the gallery. With NAME.pub in its "
           "place, decisions then stop");
  add_verify_rule(command, request);
  add_identify_rule(command, request);
}

void add_serve_http(CLI::App& app, Request& request) {
  CLI::App& command = add_command(
      app, request, serve_http, "serve-http", "Take faces as JSON, and encrypt them for a gallery",
      "  faceveil-match serve-http gallery:7450 --token-file token --tls door-2 -r office.pub\n"
      "  faceveil-match serve-http staff.db --token-file token -i office.key");
  ServiceRequest& service = service_of(request);
  add_text(command, "GALLERY", request.gallery, "FILE", "The gallery, or its server's HOST:PORT")
      ->required();
  add_text(command, "--token-file", service.token_file, "FILE",
           "Callers must send the token in this file")
      ->required();
  add_text(command, "--listen", service.server.listen, "HOST:PORT",
           fmt::format("Beyond loopback it needs HTTPS (default: {})", kGatewayAddress));
  CLI::Option* certificate = add_text(command, "--https-certificate", service.https_certificate,
                                      "FILE.pem", "Speak HTTPS, with this chain");
  certificate->needs(add_text(command, "--https-key", service.https_key, "FILE.pem", "Its key")
                         ->needs(certificate));
  add_client_options(command, request);
  add_identity(command, request, "For a file: the secret key");
  add_budgets(command, service.limits, "For a file. ");
  add_photo_options(command, request);
}

void add_certs(CLI::App& app, Request& request) {
  CLI::App& command =
      add_command(app, request, certs, "certs", "Make certificates for the servers and clients",
                  "  faceveil-match certs certs\n"
                  "  faceveil-match certs certs --add door-2 --role verify --role identify\n"
                  "  faceveil-match certs certs --add audit --role verify --role bulk\n"
                  "  faceveil-match certs certs --revoke door-2");
  ServiceRequest& service = service_of(request);
  add_text(command, "FOLDER", service.authority, "",
           "The authority: made anew, unless --add or --revoke is given")
      ->required();
  CLI::Option* add = add_text(command, "--add", service.add, "NAME", "Make one more identity");
  std::map<std::string, Role> roles;
  for (Role role : kRoles) roles.emplace(name(role), role);
  const auto choose = [&service, roles](const std::vector<std::string>& names) {
    for (const std::string& text : names) service.roles.insert(roles.at(text));
  };
  add->needs(command
                 .add_option_function<std::vector<std::string>>(
                     "--role", choose, "What it may do; repeat for several")
                 ->allow_extra_args(false)
                 ->delimiter(',')
                 ->check(CLI::IsMember(roles))
                 ->type_name("ROLE")
                 ->needs(add));
  CLI::Option* days =
      add_setting(command, "--days", service.days, 1, 1, 3653, "How long they last");
  add_text(command, "--revoke", service.revoke, "NAME", "Shut an identity out")
      ->excludes(add)
      ->excludes(days);
}

void add_unlock(CLI::App& app, Request& request) {
  CLI::App& command = add_command(
      app, request, unlock, "unlock", "Forget the failed attempts that a server has counted",
      "  faceveil-match unlock 127.0.0.1:7450 'Ana Ruiz' --tls certs/admin\n"
      "  faceveil-match unlock staff.db --client door-2");
  add_text(command, "GALLERY", request.gallery, "FILE", "The gallery, or its server's HOST:PORT")
      ->required();
  command.add_option("ID", request.ids, "If one is unknown, nothing is unlocked")->type_name("");
  command.add_option("--client", service_of(request).clients, "A client too; repeat for several")
      ->allow_extra_args(false)
      ->type_name("NAME");
  add_client_options(command, request);
}

void add_health(CLI::App& app, Request& request) {
  CLI::App& command =
      add_command(app, request, health, "health", "Ask whether a server can give decisions",
                  "  faceveil-match health 127.0.0.1:7450 --tls certs/verifier\n"
                  "  faceveil-match health 127.0.0.1:7451 --tls certs/gallery-server --keys");
  add_text(command, "ADDRESS", request.gallery, "HOST:PORT", "The server")->required();
  add_connection(command, service_of(request), "10");
  command.add_flag("--keys", service_of(request).of_key_server, "It is a key server");
}

}  // namespace

void add_service_commands(CLI::App& app, Request& request) {
  add_certs(app, request);
  add_gallery_file(add_command(app, request, print_settings, "settings",
                               "Print what serve-keys needs of a gallery: no ids, no templates",
                               "  faceveil-match settings staff.db > staff.json"),
                   request);
  add_serve_keys(app, request);
  add_serve_gallery(app, request);
  add_serve_http(app, request);
  add_unlock(app, request);
  add_health(app, request);
}

void add_key_server_options(CLI::App& command, Request& request) {
  ServiceRequest& service = service_of(request);
  add_connection(command, service, std::to_string(ClientOptions().timeout.count()));
  CLI::Option* server = add_text(command, "--key-server", service.key_server, "HOST:PORT",
                                 "Leave the secret key there, and call as the gallery server")
                            ->excludes("--identity");
  command.get_option("--tls")->needs(server);
  command.get_option("--timeout")->needs(server);
}

void add_client_options(CLI::App& command, Request& request) {
  add_connection(command, service_of(request), std::to_string(ClientOptions().timeout.count()));
  command
      .add_option("-r,--recipient", service_of(request).pins,
                  "For a server: refuse it unless the gallery has this key; repeat for the next")
      ->allow_extra_args(false)
      ->type_name("NAME.pub");
}

}  // namespace faceveil::match
