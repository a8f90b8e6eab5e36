#include "apps/video/serve/service.hpp"

#include <algorithm>
#include <csignal>
#include <mutex>
#include <thread>
#include <utility>

#include "apps/common/heap.hpp"
#include "apps/common/interruption.hpp"
#include "apps/common/json.hpp"
#include "apps/video/serve/reports.hpp"
#include "apps/video/serve/site.hpp"
#include "faceveil/warnings.hpp"

namespace faceveil::cli {
namespace {

// `subject` is a camera's name, or "site".
void log_line(std::string_view subject, const std::string& text) {
  print_note(fmt::format("{} {}: {}", precise_utc_text(wall_clock()), subject, with_keys(text)));
}

void log_for_site(const std::string& text) { log_line("site", text); }

std::string describe_mistake(const std::string& file, const std::pair<int, std::string>& mistake) {
  const auto& [line, text] = mistake;
  return fmt::format("{}{}: {}", file, line == 0 ? "" : fmt::format(", line {}", line),
                     with_keys(text));
}

class Service {
 public:
  Service(Engine& engine, std::string file) : engine_(engine), file_(std::move(file)) {}

  void run(Site site) {
    constexpr std::chrono::seconds kRetentionInterval{5};
    adopt(std::move(site));
    for (auto due = std::chrono::steady_clock::now(); !was_interrupted();) {
      if (take_reload()) {
        reload();
        due = {};
      }
      if (const auto now = std::chrono::steady_clock::now(); now >= due) {
        delete_old_segments();
        return_freed_blocks();
        due = now + kRetentionInterval;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    log_for_site("closing the segments");
    remove_unless([](const Entry&) { return false; });
  }

 private:
  struct Entry {
    std::string name, identity;
    Retention retention;
    std::unique_ptr<Camera> camera;
    RetentionReport retained;
  };

  void reload() {
    bool accepted = false;
    try {
      adopt(load_site(engine_, file_, {.warn = log_for_site, .stop = was_interrupted}));
      accepted = true;
    } catch (const Mistakes& mistakes) {
      for (const auto& mistake : mistakes.all()) log_for_site(describe_mistake(file_, mistake));
    } catch (const std::exception& error) {
      log_for_site(error.what());
    }
    log_for_site(accepted ? "reloaded " + file_ : "NOT RELOADED; all goes on as before");
    const std::lock_guard lock(mutex_);
    runs_its_file_ = accepted;
  }

  // If it throws, no camera has been touched.
  void adopt(Site site) {
    listen(site);
    keep_gigabytes_ = site.keep_gigabytes;
    const auto wanted = [&](const std::string& name) {
      return std::ranges::find(site.cameras, name, [](const auto& one) { return one.setup.name; });
    };
    remove_unless([&](const Entry& entry) {
      const auto camera = wanted(entry.name);
      if (camera == site.cameras.end()) log_line(entry.name, "removed; its segments stay for good");
      return camera != site.cameras.end() && camera->identity == entry.identity;
    });

    const std::lock_guard lock(mutex_);
    closed_.clear();
    std::vector<Entry> running = std::exchange(entries_, {});
    for (auto& [setup, retention, identity] : site.cameras) {
      const auto same = std::ranges::find(running, setup.name, &Entry::name);
      Entry& entry = entries_.emplace_back(
          same != running.end() ? std::move(*same) : Entry{setup.name, std::move(identity)});
      entry.retention = std::move(retention);
      if (entry.camera) {
        entry.camera->set_expires(setup.expires);
        continue;
      }
      const auto log = [name = entry.name](const std::string& text) { log_line(name, text); };
      log("connecting to " + display_name(setup.input));
      warn_of_mask(setup.options.mask, log);
      entry.camera = std::make_unique<Camera>(engine_, std::move(setup), log);
    }
  }

  // The old address may be in the new one's way, and must never answer without its token.
  void listen(const Site& site) {
    const auto start = [&](const http::Address& address, const std::string& token) {
      {
        const std::lock_guard lock(mutex_);
        token_ = token;
      }
      if (server_) return;
      server_.emplace(address, std::bind_front(&Service::answer, this));
      listen_ = address;
      log_for_site(fmt::format("the status page is http://{}/", server_->address().text()));
    };
    const std::optional<http::Address> before = listen_;
    const std::string old_token = token_;
    if (site.listen != before) server_.reset();
    try {
      start(site.listen, site.token);
    } catch (const Error&) {
      if (before) start(*before, old_token);
      throw;
    }
  }

  // They all close side by side.
  void remove_unless(const std::function<bool(const Entry&)>& stays) {
    std::vector<std::unique_ptr<Camera>> closing;
    const std::lock_guard lock(mutex_);
    for (Entry& entry : entries_) {
      if (stays(entry)) continue;
      entry.camera->stop();
      closing.push_back(std::move(entry.camera));
      closed_.push_back(entry.name);
    }
    std::erase_if(entries_, [](const Entry& entry) { return !entry.camera; });
  }

  void delete_old_segments() {
    std::vector<Retention> folders(entries_.size());
    std::ranges::transform(entries_, folders.begin(), &Entry::retention);
    std::vector<RetentionReport> reports = apply_retention(folders, keep_gigabytes_);
    const std::lock_guard lock(mutex_);
    for (auto report = reports.begin(); Entry & entry : entries_) {
      if (report->deleted_segments > 0)
        log_line(entry.name, "deleted " + counted(report->deleted_segments, "old segment"));
      if (!report->failure.empty() && report->failure != entry.retained.failure)
        log_line(entry.name, report->failure);
      report->deleted_segments += entry.retained.deleted_segments;
      entry.retained = std::move(*report++);
    }
  }

  http::Reply answer(const http::Call& call) {
    const std::lock_guard lock(mutex_);
    if (token_.empty() && !call.is_to_loopback)
      return {403, "without token_file, the address must be localhost or 127.0.0.1\n"};
    if (!token_.empty() && !http::is_same_token(call.token, token_)) {
      return {.status = 401,
              .body = "give the token as a bearer's, or as the password of any user\n",
              .headers = {{"WWW-Authenticate", "Basic realm=\"faceveil\", charset=\"UTF-8\""}}};
    }
    if (call.method != "GET")
      return {.status = 405, .body = "only GET is served\n", .headers = {{"Allow", "GET, HEAD"}}};
    if (call.path == "/metrics") return metrics_of(report());
    if (call.path == "/health") return health_of(report());
    if (std::optional<http::Reply> file = http::page_file(status_page(), call.path))
      return *std::move(file);
    for (const Entry& entry : entries_) {
      if (!call.path.starts_with('/' + entry.name + '/')) continue;
      std::optional<std::string> file =
          entry.camera->live_file(call.path.substr(entry.name.size() + 2));
      if (!file) return {404, "no such part of the live picture, or not yet\n"};
      return {200, *std::move(file),
              call.path.ends_with(".m3u8") ? "application/vnd.apple.mpegurl" : "video/mp4"};
    }
    return {404, "there are /, /health, /metrics and /NAME/live.m3u8\n"};
  }

  SiteReport report() const {
    SiteReport site{.runs_its_file = runs_its_file_};
    for (const Entry& entry : entries_)
      site.cameras.push_back({entry.name, entry.camera->status(), entry.retained});
    for (const std::string& name : closed_) site.cameras.push_back({name, {"it is being closed"}});
    return site;
  }

  Engine& engine_;
  const std::string file_;
  std::optional<double> keep_gigabytes_;
  std::optional<http::Address> listen_;

  std::mutex mutex_;  // only the main thread changes these
  std::vector<Entry> entries_;
  std::vector<std::string> closed_;  // cameras, until a reload has started the new ones
  std::string token_;
  bool runs_its_file_ = true;

  std::optional<http::Server> server_;  // last, so that it ends before the rest goes
};

void print_check(const Request& request, const Site& site) {
  Json names = Json::array();
  for (const SiteCamera& camera : site.cameras) names.push_back(camera.setup.name);
  if (request.common.json) return print_json({{"cameras", names}, {"mistakes", Json::array()}});
  if (request.common.quiet) return;
  print("{} has no mistake\n", request.input);
  for (const auto& [setup, retention, identity] : site.cameras) {
    print("  {}: {} to {}, {}, {}\n", setup.name, display_name(setup.input), setup.folder.string(),
          setup.options.sign ? "signed" : "unsigned",
          setup.expires ? "kept within its limits" : "kept for good");
  }
}

void print_mistakes(const Request& request, const Mistakes& mistakes) {
  Json list = Json::array();
  for (const auto& mistake : mistakes.all()) {
    print_error(describe_mistake(request.input, mistake));
    list.push_back({{"line", mistake.first}, {"message", with_keys(mistake.second)}});
  }
  if (request.common.json) print_json({{"cameras", Json::array()}, {"mistakes", list}});
}

}  // namespace

ExitCode serve(const Request& request) try {
  catch_interruptions();
  catch_reloads();
  std::signal(SIGPIPE, SIG_IGN);  // a viewer that has gone is a failed write
  reuse_freed_blocks(32);
  share_few_arenas();
  EngineOptions options = request.common.engine();
  if (options.warn) options.warn = log_for_site;
  Engine engine(options);
  Site site = load_site(engine, request.input, {.warn = log_for_site, .stop = was_interrupted});
  if (request.only_checks) {
    print_check(request, site);
  } else {
    Service(engine, request.input).run(std::move(site));
  }
  return ExitCode::Done;
} catch (const Mistakes& mistakes) {
  print_mistakes(request, mistakes);
  return ExitCode::Failed;
}

}  // namespace faceveil::cli
