// serve-gallery and serve-keys.
#include <fstream>

#include "apps/common/passphrase.hpp"
#include "apps/match/describe.hpp"
#include "apps/match/serve/monitoring.hpp"
#include "apps/match/serve/signals.hpp"
#include "apps/match/service_commands.hpp"
#include "faceveil/files.hpp"
#include "faceveil/gallery_store.hpp"

namespace faceveil::match {
namespace {

// From a gallery, or from what `settings` printed.
GallerySettings load_settings(const std::string& path) {
  if (std::ifstream(path).peek() != '{') return GalleryStore(path).settings();
  const std::string text = read_input(path);
  try {
    return GallerySettings::parse(text);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", path, error.what()));
  }
}

ServerOptions server_options(const Request& request) {
  ServerOptions options = request.service->server;
  options.tls = request.service->tls;
  options.protocol = request.service->protocol.value_or(options.protocol);
  options.warn = [](const std::string& text) { cli::print_warning(text); };
  return options;
}

// What the key server reads, at its start and at each SIGHUP.
struct KeyFiles {
  // A key is read again only if its file is new, so that a locked one needs no passphrase for that.
  void read(const Request& request) {
    settings = load_settings(request.gallery);
    apply_thresholds(request.thresholds, *settings);
    const auto load = [&](const std::string& path) {
      std::error_code unreadable;
      const auto written = std::filesystem::last_write_time(path, unreadable);
      if (const auto known = loaded.find(path);
          known != loaded.end() && known->second.first == written) {
        return known->second.second;
      }
      auto secret =
          GallerySecretKey::load(path, cli::passphrase_source(path, request.passphrase_file));
      loaded.insert_or_assign(path, std::pair(written, secret));
      return secret;
    };
    key = load(*request.identity);
    const std::optional<std::string>& next = request.service->next_key;
    if (next && next->ends_with(".key")) {
      options.next_secret_key = load(*next);
    } else if (next) {
      options.next_key = GalleryPublicKey::load(*next);
    }
  }

  ServerOptions options;
  std::optional<GallerySettings> settings;
  std::optional<GallerySecretKey> key;
  std::map<std::string, std::pair<std::filesystem::file_time_type, GallerySecretKey>> loaded;
};

void run_server(const Request& request, std::string_view title, Server& server,
                const std::function<void()>& reload) {
  std::optional<http::Server> monitoring;
  if (const std::optional<std::string>& address = request.service->metrics) {
    monitoring.emplace(http::Address::parse(*address), std::bind_front(monitor, std::ref(server)));
    note(request, fmt::format("Metrics are at http://{}/metrics", monitoring->address().text()));
  }
  note(request, fmt::format("The {} is listening on {}", title, server.address()));
  serve_until_stopped([&] {
    server.reopen_log();
    reload();
    note(request, fmt::format("The {} has opened its files again", title));
  });
  note(request, fmt::format("The {} is finishing its calls", title));
  monitoring.reset();
  server.stop(std::chrono::seconds(request.service->grace));
}

}  // namespace

void serve_gallery(const Request& request) {
  prepare_to_serve();
  Engine engine(request.common.engine());
  const std::unique_ptr<Server> server =
      start_gallery_server(engine, request.gallery,
                           without_scheme(request.service->key_server.value_or(kKeyServerAddress)),
                           server_options(request), request.service->limits);
  run_server(request, "gallery server", *server, [] {});
}

void serve_keys(const Request& request) {
  KeyFiles files{server_options(request)};
  files.read(request);
  prepare_to_serve();
  Engine engine(request.common.engine());
  const auto server = start_key_server(engine, *files.key, *files.settings, files.options);
  const GallerySettings& first = *files.settings;
  note(request, "verify: " + describe(first.thresholds.verify(), first.encoding));
  note(request,
       "identify, among 1000: " + describe(first.thresholds.identify(1000), first.encoding));
  note(request, "Where the gallery's own threshold is stricter, that one holds.");
  run_server(request, "key server", *server, [&] {
    files.read(request);
    server->replace_keys(*files.key, *files.settings, files.options);
  });
}

}  // namespace faceveil::match
