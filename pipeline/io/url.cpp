#include "pipeline/io/url.hpp"

#include <fmt/format.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <utility>

#include "faceveil/error.hpp"

namespace faceveil::av {
namespace {

// Those that take a server's word for who it is. FFmpeg's sftp never checks the host's key.
constexpr char kTrustingProtocols[] = "tls,sftp";
// The settings of TLS, which FFmpeg does not pass on from a playlist to its parts.
constexpr const char* kTlsSettings[] = {"ca_file", "cafile", "verifyhost", "cert_file", "key_file"};
constexpr std::string_view kWaiver =
    "`insecure` accepts any server, which then gets the password and may send any picture";
constexpr std::size_t kMaxFailedParts = 1024;

bool has_scheme(std::string_view address, const char* schemes) {
  return av_match_name(std::string(address.substr(0, address.find("://"))).c_str(), schemes) != 0;
}

// These hand our settings to every connection of TLS that they make, after redirects too.
bool can_verify(std::string_view address) {
  return has_scheme(address, "http,https,tls,crypto+http,crypto+https,crypto:http,crypto:https");
}

std::string setting(const InputOptions& options, const char* key) {
  const auto found = options.settings.find(key);
  return found == options.settings.end() ? "" : found->second;
}

// Of the file's first certificate: its first host name or IPv4 address, or else its common name.
std::string certified_name(const std::filesystem::path& file) {
  const Owner<BIO, BIO_free> bytes(BIO_new_file(file.c_str(), "r"));
  const Owner<X509, X509_free> certificate(
      bytes ? PEM_read_bio_X509(bytes.get(), nullptr, nullptr, nullptr) : nullptr);
  if (!certificate) throw Error(file.string() + " is not a certificate in PEM format");
  const Owner<GENERAL_NAMES, GENERAL_NAMES_free> names(static_cast<GENERAL_NAMES*>(
      X509_get_ext_d2i(certificate.get(), NID_subject_alt_name, nullptr, nullptr)));
  for (int index = 0; index < sk_GENERAL_NAME_num(names.get()); ++index) {
    const GENERAL_NAME& name = *sk_GENERAL_NAME_value(names.get(), index);
    if (name.type != GEN_DNS && name.type != GEN_IPADD) continue;
    const std::span value(ASN1_STRING_get0_data(name.d.ia5), ASN1_STRING_length(name.d.ia5));
    if (name.type == GEN_DNS) return {value.begin(), value.end()};
    if (value.size() == 4)
      return fmt::format("{}.{}.{}.{}", value[0], value[1], value[2], value[3]);
  }
  std::array<char, 256> common{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(certificate.get()), NID_commonName, common.data(),
                            common.size());
  return common.data();
}

}  // namespace

Url::Url(std::string address, const std::string& name, const InputOptions& options)
    : address_(std::move(address)),
      options_(options),
      verifies_(!options.insecure && setting(options, "tls_verify") != "0") {
  if (!options.certificate.empty()) certified_name_ = certified_name(options.certificate);
  const bool tunnels = setting(options, "rtsp_transport").find("https") != std::string::npos;
  if (verifies_ && (tunnels || has_scheme(address_, "rtsps,rtmps,rtmpts,sftp"))) {
    throw Error(
        fmt::format("cannot open {}: FFmpeg gives no way to verify its server; {}", name, kWaiver));
  }
}

void Url::guard(AVFormatContext& context, Options& options) {
  const std::string banned = setting(options_, "protocol_blacklist");
  if (verifies_)
    options.set("protocol_blacklist", fmt::format("{},{}", kTrustingProtocols, banned));
  context.opaque = this;
  context.io_open = [](AVFormatContext* asking, AVIOContext** bytes, const char* address,
                       int /*flags*/, AVDictionary** given) {
    Url& self = *static_cast<Url*>(asking->opaque);
    if (self.opened_) {
      *bytes = self.opened_.release();
      return 0;
    }
    Options none;
    const int code =
        self.connect(*asking, bytes, address, given != nullptr ? given : none.address());
    if (code >= 0) {
      self.failed_.erase(address);
    } else if (self.failed_.size() < kMaxFailedParts) {
      self.failed_.insert(address);
    }
    return code;
  };
}

int Url::connect(AVFormatContext& context, AVIOContext** bytes, const std::string& address,
                 AVDictionary** options) {
  const auto attempt = [&](const std::string& name) {
    Options own;
    av_dict_copy(own.address(), *options, 0);
    for (const char* key : kTlsSettings) {
      if (options_.settings.contains(key)) own.set(key, setting(options_, key));
    }
    if (!options_.certificate.empty()) own.set("ca_file", options_.certificate);
    if (!name.empty()) own.set("verifyhost", name);
    own.set("tls_verify", verifies_ ? "1" : "0");
    if (context.protocol_whitelist != nullptr)
      own.set("protocol_whitelist", context.protocol_whitelist);
    own.set("protocol_blacklist",
            fmt::format("{},{}", verifies_ && !can_verify(address) ? kTrustingProtocols : "none",
                        setting(options_, "protocol_blacklist")));
    forget_complaint();
    const int code = avio_open2(bytes, address.c_str(), AVIO_FLAG_READ, &context.interrupt_callback,
                                own.address());
    if (code < 0) return code;
    // FFmpeg 5 never frees this copy, and the context has its own.
    av_freep(static_cast<void*>(&(*bytes)->protocol_blacklist));
    std::swap(*own.address(), *options);
    return code;
  };
  int code = attempt("");
  // A camera's own certificate seldom bears the address that the camera has been given.
  if (code == AVERROR(EIO) && !certified_name_.empty()) code = attempt(certified_name_);
  distrusted_ |= code < 0 && complained_of("certificate");
  return code;
}

bool Url::is_byte_stream() const { return has_scheme(address_, "http,https,tcp,tls"); }

int Url::open(AVFormatContext& context, Options& options, Io& bytes) {
  static_cast<void>(heard_of_chunks());  // of another URL
  AVIOContext* opened = nullptr;
  const int code = connect(context, &opened, address_, options.address());
  bytes.reset(opened);
  unsized_ = code >= 0 && has_scheme(address_, "http,https") && avio_size(opened) <= 0;
  return code;
}

void Url::note_chunks() {
  if (const Chunks news = heard_of_chunks(); news != Chunks::None) chunks_ = news;
}

// FFmpeg calls it a failure when a body ends by the closing of its connection, as HTTP allows, and
// an ordinary end when the chunks of one break off.
int Url::judge_end(int code) const {
  if (!unsized_ || (code != AVERROR_EOF && code != AVERROR(EIO))) return code;
  return chunks_ == Chunks::Unfinished ? AVERROR(ECONNABORTED) : AVERROR_EOF;
}

std::string Url::objection() const {
  if (distrusted_) {
    return fmt::format(
        "its server's certificate is not trusted, or is for another name; name the "
        "server's own with encrypt's `certificate` (other commands can read from curl through a "
        "pipe), or else {}",
        kWaiver);
  }
  if (!verifies_ || !complained_of("blacklist")) return {};
  return fmt::format("it leads to a server that FFmpeg gives no way to verify; {}", kWaiver);
}

}  // namespace faceveil::av
