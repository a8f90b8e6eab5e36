#include "apps/video/serve/site.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>

#include "apps/common/passphrase.hpp"
#include "apps/video/recording_options.hpp"
#include "apps/video/secrets.hpp"

namespace faceveil::cli {
namespace {

namespace fs = std::filesystem;
using Settings = std::vector<Setting>;

const Setting* find_setting(const Settings& settings, std::string_view key) {
  const auto found = std::ranges::find(settings, key, &Setting::key);
  return found == settings.end() ? nullptr : &*found;
}

std::string key_of(const CLI::Option& option) {
  return CLI::detail::find_and_replace(option.get_lnames().front(), "-", "_");
}

double retention_limit(const Setting& setting) {
  double limit = 0;
  if (CLI::detail::lexical_cast(setting.value(), limit) && limit > 0 && std::isfinite(limit) &&
      !setting.is_boolean) {
    return limit;
  }
  throw Error(setting.key + " takes a number above 0; without it, nothing is deleted for that");
}

// Empty unless it is a key that a camera cannot have.
std::string_view objection_to(std::string_view key) {
  if (key == "listen" || key == "token_file") return "belongs above the first [cameras.NAME]";
  if (key == "output" || key == "force") return "is not for a camera, which writes into folder";
  if (key == "preview") return "is not for a camera, which the status page shows";
  if (key == "duration") return "is not for a camera, which records until the service ends";
  if (key == "regions") return "counts frames, which a camera may drop; conceal hides a fixed zone";
  if (key == "keep_person") return "needs a file, which is read twice; keep leaves a zone visible";
  if (key == "password") return "belongs in a file of its own, which password_file names";
  if (key == "backend" || key == "device" || key == "threads")
    return "holds for the whole process, so it is an option of 'faceveil serve'";
  return {};
}

// Turns one camera's settings into its setup, by way of encrypt's own options.
class CameraReader {
 public:
  CameraReader(fs::path base, const CameraTable& table, Mistakes& mistakes)
      : base_(std::move(base)), table_(table), mistakes_(mistakes) {
    add_recording_options(options_, request_);
    camera_.setup.name = table.name;
  }

  std::optional<SiteCamera> read() && {
    for (const Setting& setting : table_.settings) check(setting.line, [&] { take(setting); });
    check_combinations();
    if (is_sound_) load_files();
    if (!is_sound_) return std::nullopt;
    camera_.setup.folder = camera_.retention.folder = folder_ / table_.name;
    return std::move(camera_);
  }

 private:
  void check(int line, const std::function<void()>& work) {
    is_sound_ = mistakes_.check(line, work) && is_sound_;
  }

  void take(const Setting& setting) {
    const std::string& key = setting.key;
    if (const std::string_view why = objection_to(key); !why.empty())
      throw Error(fmt::format("{} {}", key, why));
    if (key == "keep_days" || key == "keep_gigabytes") {
      (key == "keep_days" ? camera_.retention.days : camera_.retention.gigabytes) =
          retention_limit(setting);
    } else if (key == "folder") {
      note(key, folder_ = base_ / setting.value());
    } else if (key == "input") {
      request_.input = setting.value();
    } else if (key == "recipients") {
      for (const std::string& name : setting.values) request_.recipients.push_back(base_ / name);
    } else {
      take_option(setting);
    }
  }

  void take_option(const Setting& setting) {
    const std::string flag = "--" + CLI::detail::find_and_replace(setting.key, "_", "-");
    CLI::Option* option = options_.get_option_no_throw(flag);
    if (option == nullptr || setting.key == "help")
      throw Error(fmt::format("unknown key '{}'", setting.key));
    const bool is_flag = option->get_expected_max() == 0;
    if (is_flag != setting.is_boolean)
      throw Error(setting.key +
                  (is_flag ? " takes true or false" : " takes a value, not true or false"));
    if (setting.values.empty() || (is_flag && setting.value() == "false")) return;
    const std::string type = option->get_type_name();
    const bool names_file = type.starts_with("FILE") || type.starts_with("NAME.");
    for (const std::string& value : setting.values) {
      if (value.empty()) throw Error(setting.key + " is empty");
      option->add_result(names_file ? (base_ / value).string() : value);
      note(setting.key, value);
    }
    try {
      option->run_callback();
    } catch (const CLI::Error& error) {
      throw Error(CLI::detail::find_and_replace(error.what(), flag, setting.key));
    }
  }

  void check_combinations() {
    for (const char* key : {"input", "recipients"}) {
      check(table_.line, [&] {
        if (find_setting(table_.settings, key) == nullptr)
          throw Error(fmt::format("the camera '{}' has no {}", table_.name, key));
      });
    }
    for (const CLI::Option* option : options_.get_options()) {
      if (option->count() == 0) continue;
      load(key_of(*option), [&] {
        for (const CLI::Option* other : option->get_needs()) {
          if (find_setting(table_.settings, key_of(*other)) == nullptr)
            throw Error(key_of(*option) + " needs " + key_of(*other));
        }
        for (const CLI::Option* other : option->get_excludes()) {
          if (other->count() > 0) throw Error(key_of(*option) + " excludes " + key_of(*other));
        }
      });
    }
  }

  // If the camera has that key, whose line a failure then gets.
  void load(std::string_view key, const std::function<void()>& work) {
    if (const Setting* setting = find_setting(table_.settings, key)) check(setting->line, work);
  }

  void load_files() {
    CameraSetup& setup = camera_.setup;
    EncryptOptions& options = setup.options = request_.encrypt;
    const bool is_path =
        request_.input.find("://") == std::string::npos && reads_a_path(options.input.format);
    setup.input = is_path ? base_ / request_.input : fs::path(request_.input);
    load("password_file",
         [&] { setup.input = with_password_from(setup.input, request_.password_file); });
    load("publish_password_file", [&] {
      options.publish = with_password_from(options.publish, request_.publish_password_file);
    });
    load("recipients", [&] { setup.recipients = load_recipients(request_); });
    load("sign", [&] {
      if (request_.sign) options.sign = load_signing_key(request_);
    });

    note("input", setup.input);
    note("publish", options.publish);
    for (const PublicKey& key : setup.recipients) note("recipient", key.fingerprint());
    if (options.sign) note("signer", options.sign->public_key().fingerprint());
    const fs::path certificate = request_.sign_certificate.value_or(
        request_.sign.value_or(fs::path()).replace_extension(".cert"));
    for (const fs::path& file : {options.detection.model, options.input.certificate, certificate}) {
      std::error_code absent;
      note(file, std::to_string(fs::last_write_time(file, absent).time_since_epoch().count()));
    }
    camera_.identity = fmt::format("{}", fmt::join(facts_, "\n"));
  }

  void note(const std::string& key, const std::string& value) { facts_.insert(key + '=' + value); }

  const fs::path base_;
  const CameraTable& table_;
  Mistakes& mistakes_;
  Request request_{.command = Command::Serve};
  CLI::App options_;
  SiteCamera camera_;
  fs::path folder_ = base_ / "recordings";
  std::set<std::string> facts_;
  bool is_sound_ = true;
};

class SiteReader {
 public:
  SiteReader(Engine& engine, const fs::path& file, const Observer& observer)
      : engine_(engine),
        base_(file.parent_path()),
        observer_(observer),
        mistakes_(file),
        tables_(read_site_tables(file, mistakes_)) {}

  Site read() && {
    for (const Setting& setting : tables_.settings)
      mistakes_.check(setting.line, [&] { take(setting); });
    if (!site_.listen.is_loopback() && find_setting(tables_.settings, "token_file") == nullptr) {
      mistakes_.add(find_setting(tables_.settings, "listen")->line,
                    "other machines can reach this address, so it needs token_file");
    }
    for (CameraTable& table : tables_.cameras) add_camera(std::move(table));
    if (tables_.cameras.empty() && mistakes_.all().empty())
      mistakes_.add(0, "there is no camera; each begins with [cameras.NAME]");
    if (!mistakes_.all().empty()) throw mistakes_;
    return std::move(site_);
  }

 private:
  void take(const Setting& setting) {
    const std::string& key = setting.key;
    if (key == "listen") {
      site_.listen = http::Address::parse(setting.value());
    } else if (key == "token_file") {
      site_.token = read_secret(base_ / setting.value(), "token").text();
      http::check_token(site_.token, setting.value());
    } else if (key == "keep_gigabytes") {
      site_.keep_gigabytes = retention_limit(setting);
    } else if (key == "input" || key == "publish" || key == "hls") {
      throw Error(key + " is one camera's, so it belongs under [cameras.NAME]");
    } else {
      defaults_.push_back(setting);
    }
  }

  void add_camera(CameraTable table) {
    for (const Setting& setting : defaults_) {
      const bool is_idle = setting.key == "publish_password_file" &&
                           find_setting(table.settings, "publish") == nullptr;
      if (find_setting(table.settings, setting.key) == nullptr && !is_idle)
        table.settings.push_back(setting);
    }
    if (!names_.insert(table.name).second)
      mistakes_.add(table.line, "another camera has the same name");
    for (const char* key : {"publish", "hls"}) {
      const Setting* output = find_setting(table.settings, key);
      if (output != nullptr && !outputs_.insert(output->values).second)
        mistakes_.add(output->line, fmt::format("another camera has the same {}", key));
    }
    std::optional<SiteCamera> camera = CameraReader(base_, table, mistakes_).read();
    if (!camera) return;
    if (const std::string fault = fault_of(*camera); !fault.empty())
      mistakes_.add(line_of_fault(table, fault), fault);
    const Retention& own = camera->retention;
    camera->setup.expires = own.days || own.gigabytes || site_.keep_gigabytes;
    site_.cameras.push_back(*std::move(camera));
  }

  std::string fault_of(const SiteCamera& camera) const try {
    check_camera(engine_, camera.setup, observer_);
    return {};
  } catch (const Error& error) {
    return error.what();
  }

  // Of the setting that the fault names, or else without which it goes away.
  int line_of_fault(const CameraTable& table, const std::string& fault) const {
    int named = 0;
    for (std::size_t index = 0; index < table.settings.size(); ++index) {
      const Setting& setting = table.settings[index];
      if (named == 0 && fault.find('`' + setting.key + '`') != std::string::npos)
        named = setting.line;
      CameraTable lesser = table;
      lesser.settings.erase(lesser.settings.begin() + static_cast<std::ptrdiff_t>(index));
      if (setting.key == "input") lesser.settings.push_back({"input", 0, {"rtsp://camera"}});
      Mistakes ignored(base_);
      const std::optional<SiteCamera> camera = CameraReader(base_, lesser, ignored).read();
      if (camera && fault_of(*camera) != fault) return setting.line;
    }
    return named != 0 ? named : table.line;
  }

  Engine& engine_;
  const fs::path base_;
  const Observer& observer_;
  Mistakes mistakes_;
  SiteTables tables_;
  Settings defaults_;
  std::set<std::vector<std::string>> outputs_;
  std::set<std::string> names_;
  Site site_;
};

}  // namespace

Site load_site(Engine& engine, const fs::path& file, const Observer& observer) {
  return SiteReader(engine, file, observer).read();
}

}  // namespace faceveil::cli
