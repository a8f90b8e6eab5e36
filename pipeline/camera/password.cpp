#include <curl/curl.h>

#include "faceveil/camera.hpp"
#include "faceveil/error.hpp"
#include "pipeline/io/input.hpp"

namespace faceveil {
namespace {

std::string percent_encoded(std::string_view text) {
  if (text.empty()) return {};
  const std::unique_ptr<char, decltype(&curl_free)> encoded(
      av::allocated(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size()))),
      curl_free);
  return encoded.get();
}

}  // namespace

std::string with_password(const std::string& url, std::string_view secret) {
  constexpr std::string_view kPlaceholder = "{password}";
  if (!av::is_url(url)) throw UsageError("a password goes only with a URL");
  // FFmpeg 5 decodes none of SRT's settings.
  const bool is_srt = url.starts_with("srt://");
  if (is_srt && secret.find_first_of("&+#") != std::string_view::npos)
    throw UsageError("a secret for SRT cannot have &, + or # in it");
  std::string filled = url;
  if (const std::size_t at = url.find(kPlaceholder); at != std::string::npos) {
    return filled.replace(at, kPlaceholder.size(),
                          is_srt ? std::string(secret) : percent_encoded(secret));
  }
  if (is_srt) {
    return filled.append(url.find('?') == std::string::npos ? "?" : "&")
        .append("passphrase=")
        .append(secret);
  }

  const std::size_t start = url.find("://") + 3;
  const std::string authority = url.substr(start, url.find_first_of("/?#", start) - start);
  if (const std::size_t at = authority.rfind('@'); at != std::string::npos) {
    if (authority.find(':') < at) throw UsageError("the URL has a password already");
    return filled.insert(start + at, ":" + percent_encoded(secret));
  }
  const std::size_t colon = secret.find(':');
  if (colon == std::string_view::npos) {
    throw UsageError(
        "a password needs its user: write rtsp://USER@HOST/... in the URL, or USER:PASSWORD in the "
        "file");
  }
  return filled.insert(start, percent_encoded(secret.substr(0, colon)) + ":" +
                                  percent_encoded(secret.substr(colon + 1)) + "@");
}

}  // namespace faceveil
