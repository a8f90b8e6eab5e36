// Fuzzes the checking of signatures. An input is a byte that picks a kind of file, and its bytes.
// No mutation forges a signature, so what lies behind one is given as a bare statement too.
#include "faceveil/evidence.hpp"
#include "host/signing/statement.hpp"
#include "pipeline/restore/recording_file.hpp"
#include "pipeline/sign/samples.hpp"
#include "tests/fuzz/as_file.hpp"

namespace faceveil::fuzz {
namespace {

namespace fs = std::filesystem;

enum Kind : std::uint8_t { kRecording, kPhoto, kRevocations, kCertificate, kStatement, kKinds };

constexpr const char* kFiles[] = {"signed.mp4", "signed.jpg", "revoked.list", "gate.cert"};

fs::path frozen(const std::string& name) {
  return test::source_path("tests/apps/frozen/signed/" + name);
}

std::vector<VerifyingKey> signers() {
  return {VerifyingKey::load(frozen("camera.pub")), VerifyingKey::load(frozen("authority.pub"))};
}

std::string pictures_of(const fs::path& path) {
  RecordingFile recording(path, {}, av::Demuxer::Edits::Raw);
  std::string all;
  while (const av::Packet packet = recording.read()) {
    if (packet->stream_index == recording.file().video().index)
      all += host::as_text(av::bytes_of(*packet));
  }
  return all;
}

void check_file(Kind kind, const fs::path& path) {
  if (kind == kRevocations) {
    const Trust checked(signers(), {path});
    require(test::read_file(path) == test::read_file(frozen(kFiles[kind])), "no list is forged");
    return;
  }
  static Engine engine({.backend = Backend::Reference, .threads = 1});
  static const Trust trust(signers());
  const VideoSummary summary = authenticate_video(engine, trust, {}, path);
  require(summary.authenticity.value().frames <= summary.extent.frames,
          "only frames that are there are authentic");
  if (!summary.shortfall.empty()) throw Error("partial");
  if (!summary.original_extension.empty()) return;
  static const std::string pictures = pictures_of(frozen(kFiles[kRecording]));
  require(pictures_of(path) == pictures, "no picture is forged");
}

}  // namespace

std::vector<Input> seeds() {
  std::vector<Input> all;
  for (std::uint8_t kind = 0; const char* file : kFiles)
    all.push_back(input_of(kind++, test::read_file(frozen(file))));
  all.push_back(input_of(
      kStatement, host::as_text(host::Statement{{}, {{.count = 1, .timescale = 1}}}.body())));
  return all;
}

bool run(std::span<const std::uint8_t> input) try {
  capture_ffmpeg_log();
  const auto kind = static_cast<Kind>(take_byte(input) % kKinds);
  if (kind == kStatement) {
    require(std::ranges::equal(host::Statement::parse(input).body(), input),
            "a statement has one form");
  } else if (kind == kCertificate) {
    require(host::parse_certificate(input).device.size() <= host::kMaxDeviceNameBytes,
            "a name is short");
  } else {
    return accepts_file(kFiles[kind], input, [&](const fs::path& path) { check_file(kind, path); });
  }
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace faceveil::fuzz
