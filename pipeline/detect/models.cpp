#include "pipeline/detect/models.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <memory>

#include "faceveil/error.hpp"
#include "faceveil/files.hpp"
#include "host/base/sha256.hpp"
#include "pipeline/io/input.hpp"
#include "pipeline/run/warn.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxDownloadBytes = std::size_t{64} << 20;
constexpr long kConnectSeconds = 10, kStallSeconds = 20, kMaxRedirects = 5;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// As the hub's own client reads it.
bool is_offline() {
  return av_match_name(std::string(environment("HF_HUB_OFFLINE")).c_str(), "1,on,yes,true") != 0;
}

std::string address_of(const Model& model, std::string_view endpoint) {
  while (endpoint.ends_with('/')) endpoint.remove_suffix(1);
  return fmt::format("{}/{}/resolve/main/{}", endpoint, model.repository, model.file);
}

// A mirror's address may hold a password.
std::string without_password(std::string url) {
  const std::size_t start = url.find("://") + 3, at = url.rfind('@');
  return at != std::string::npos && at > start ? url.erase(start, at + 1 - start) : url;
}

int ask_to_stop(void* stop, curl_off_t /*expected*/, curl_off_t /*received*/,
                curl_off_t /*to_send*/, curl_off_t /*sent*/) {
  const av::Stop& asked = *static_cast<const av::Stop*>(stop);
  return asked && asked() ? 1 : 0;
}

// `body` has reserved all that it may take, so nothing is thrown through libcurl.
std::size_t append(char* bytes, std::size_t /*one*/, std::size_t count, void* body) {
  std::string& text = *static_cast<std::string*>(body);
  if (text.size() + count > kMaxDownloadBytes) return 0;
  text.append(bytes, count);
  return count;
}

std::string fetch(const std::string& url, const av::Stop& stop) {
  const std::unique_ptr<CURL, void (*)(CURL*)> owner(curl_easy_init(), curl_easy_cleanup);
  CURL* curl = owner.get();
  if (curl == nullptr) throw Error("cannot start libcurl");
  std::string body;
  body.reserve(kMaxDownloadBytes);
  std::array<char, CURL_ERROR_SIZE> cause{};
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "faceveil");
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, kMaxRedirects);
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 100L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, kStallSeconds);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, cause.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, ask_to_stop);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &stop);
  const CURLcode code = curl_easy_perform(curl);
  if (code == CURLE_ABORTED_BY_CALLBACK) throw Error(std::string(av::kInterrupted));
  if (code == CURLE_WRITE_ERROR)
    throw Error(without_password(url) + " is far too large to be the model");
  if (code != CURLE_OK) {
    throw Error(fmt::format("cannot download {}: {}; HF_ENDPOINT can name a mirror",
                            without_password(url),
                            cause[0] != 0 ? cause.data() : curl_easy_strerror(code)));
  }
  return body;
}

}  // namespace

fs::path model_folder() {
  if (const fs::path own = environment("FACEVEIL_MODELS"); !own.empty()) return own;
  // The XDG specification says to ignore a relative path.
  if (const fs::path cache = environment("XDG_CACHE_HOME"); cache.is_absolute()) {
    return cache / "faceveil/models";
  }
  const fs::path home = environment("HOME");
  return home.empty() ? home : home / ".cache/faceveil/models";
}

std::optional<fs::path> find_model(const fs::path& file) {
  const fs::path folder = model_folder();
  std::error_code ignored;
  if (folder.empty() || !fs::is_regular_file(folder / file, ignored)) return std::nullopt;
  return folder / file;
}

std::string hub_endpoint() {
  const std::string_view mirror = environment("HF_ENDPOINT");
  return std::string(mirror.empty() ? "https://huggingface.co" : mirror);
}

ModelState model_state(const Model& model, const fs::path& folder) {
  const fs::path path = folder / model.file;
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (folder.empty() || error) return ModelState::Missing;
  if (size > kMaxDownloadBytes) return ModelState::Different;
  return host::sha256_of_file(path) == model.sha256 ? ModelState::Verified : ModelState::Different;
}

void download_model(const Model& model, const fs::path& folder, std::string_view endpoint,
                    const std::function<bool()>& stop) {
  if (is_offline()) throw Error("HF_HUB_OFFLINE forbids downloads");
  if (folder.empty()) throw Error("there is no folder for models; set HOME or FACEVEIL_MODELS");
  if (!endpoint.starts_with("https://") && !endpoint.starts_with("http://")) {
    throw Error("HF_ENDPOINT must start with https:// or http://");
  }
  const std::string url = address_of(model, endpoint);
  const std::string bytes = fetch(url, stop);
  if (const std::string hash = host::sha256(bytes); hash != model.sha256) {
    throw Error(fmt::format("{} has the SHA-256 hash {}, not {}; nothing was saved",
                            without_password(url), hash, model.sha256));
  }

  make_folders(folder, false);
  write_output(folder / model.file, bytes, true);
}

fs::path require_model(const Model& model, const Observer& observer, std::string_view other_ways) {
  const fs::path folder = model_folder();
  fs::path file = folder / model.file;
  const ModelState state = model_state(model, folder);
  if (state == ModelState::Different) {
    warn(observer,
         file.string() + " is not the hub's file; 'faceveil models --download' replaces it");
  }
  if (state != ModelState::Missing) return file;
  try {
    if (!is_offline()) {
      warn(observer, fmt::format("downloading {} from {}, once, into {}", model.file,
                                 display_name(hub_endpoint()), folder.string()));
    }
    download_model(model, folder, hub_endpoint(), observer.stop);
  } catch (const Error& error) {
    if (observer.stop && observer.stop()) throw;
    throw Error(fmt::format("the model {} is missing: {}. Put a copy of it in {}, {}", model.file,
                            error.what(), folder.empty() ? "$FACEVEIL_MODELS" : folder.string(),
                            other_ways));
  }
  return file;
}

}  // namespace faceveil
