#include <fmt/format.h>

#include "faceveil/error.hpp"
#include "host/recording/plain_frame.hpp"
#include "host/recording/secret.hpp"
#include "host/recording/sequence.hpp"
#include "host/runtime/engine.hpp"

namespace faceveil {

struct OpeningFrame::Impl {
  std::unique_ptr<PlainFrame::Impl> plain;
  host::Buffer sealed;
  std::unique_ptr<host::FaceJob> job;  // last, so that it ends before its memory goes

  // One verdict for the whole face: which group failed, and how, would be a clue to the key.
  bool genuine(std::size_t record) const {
    std::uint32_t faults = job->mismatch(record);
    for (std::size_t plane = 0; plane < kMaxPlanes; ++plane) {
      for (const std::uint8_t byte : plain->padding(record, plane)) faults |= byte;
    }
    const RecordInfo& face = plain->info.records[record];
    if (plain->info.has_commitments && face.state == FaceState::Original) {
      const host::Digest found = plain->commitment(record);
      for (std::size_t at = 0; at < found.size(); ++at) faults |= found[at] ^ face.commitment[at];
    }
    bool verdict = faults == 0;
    kernels::declassify(&verdict, sizeof verdict);  // the face is released or refused
    return verdict;
  }
};

struct Opener::Impl {
  Engine& engine;
  std::vector<SecretKey> keys;
  host::Sequence sequence;
  std::optional<host::RecordingSecret> secret;
  std::unique_ptr<const host::FaceCipher> cipher;

  bool has_header(Scheme scheme, host::Bytes header) const {
    return secret && secret->scheme() == scheme && std::ranges::equal(header, secret->header());
  }

  bool authentic(const PacketInfo& packet, const host::Layout::Parts<const std::uint8_t>& parts,
                 const host::FrameKeys& frame) const {
    return packet.scheme == secret->scheme() &&
           (!packet.has_header || has_header(packet.scheme, parts.header)) &&
           host::same(frame.mac(parts.clear, parts.header, parts.statement), parts.mac);
  }

  void open_header(Scheme scheme, host::Bytes header) {
    for (const SecretKey& key : keys) {
      if (key.public_key().scheme() != scheme) continue;
      if (auto opened = host::RecordingSecret::open(key, header)) {
        cipher = host::suite(scheme).load(engine, key.impl().key);
        secret = std::move(opened);
        return;
      }
    }
    throw Refused(fmt::format(
        "wrong key: the recording was made for another {} key, or its header has been altered",
        name(scheme)));
  }
};

Opener::Opener(Engine& engine, std::vector<SecretKey> keys)
    : impl_(new Impl{.engine = engine, .keys = std::move(keys)}) {
  if (impl_->keys.empty()) throw UsageError("opening a recording takes a secret key");
}
Opener::Opener(Opener&&) noexcept = default;
Opener& Opener::operator=(Opener&&) noexcept = default;
Opener::~Opener() = default;

const Extent& Opener::extent() const { return impl_->sequence.extent(); }

void Opener::resume() { impl_->sequence.resume(impl_->secret.has_value()); }

std::optional<OpeningFrame> Opener::open(std::span<const std::uint8_t> packet) {
  PacketInfo info = parse_packet(packet);
  const auto parts = host::Layout(info.scheme, info.frame).parts(packet, info.statement_bytes);
  // A header binds the rest of the recording once it has authenticated a frame.
  if (extent().frames == 0 && info.has_header && !impl_->has_header(info.scheme, parts.header)) {
    impl_->open_header(info.scheme, parts.header);
  }
  std::optional<host::FrameKeys> frame;
  if (impl_->secret) frame = impl_->secret->frame_keys(info);
  if (frame && !impl_->authentic(info, parts, *frame)) {
    throw Refused(fmt::format("frame {} has been altered, or comes from another recording",
                              info.frame.index));
  }
  if (!impl_->sequence.add(info)) return std::nullopt;

  auto opening = std::make_unique<OpeningFrame::Impl>(
      std::make_unique<PlainFrame::Impl>(impl_->engine, info.scheme, std::move(info.frame)),
      impl_->engine.impl().scheduler.pool(host::Contents::Public).take(parts.sealed.size()));
  std::ranges::copy(parts.sealed, opening->sealed.data());
  PlainFrame::Impl& plain = *opening->plain;
  std::vector<host::SecretDigest> keys = frame.value().record_keys(plain.info);
  host::Bytes salts = parts.clear.last(plain.layout.salt_bytes());
  for (std::size_t record = 0; record < plain.salts.size(); ++record) {
    plain.salts[record] =
        host::masked_salt(keys[record], host::take_bytes(salts, sizeof(host::Digest)));
  }
  opening->job = impl_->cipher->submit({.direction = host::Direction::Decrypt,
                                        .keys = std::move(keys),
                                        .layout = plain.layout,
                                        .plain = plain.groups.span(),
                                        .sealed = opening->sealed.span()});
  return OpeningFrame(std::move(opening));
}

OpeningFrame::OpeningFrame(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
OpeningFrame::OpeningFrame(OpeningFrame&&) noexcept = default;
OpeningFrame& OpeningFrame::operator=(OpeningFrame&&) noexcept = default;
OpeningFrame::~OpeningFrame() = default;

const FrameInfo& OpeningFrame::info() const { return impl_->plain->info; }

Salvage OpeningFrame::salvage() && {
  const std::unique_ptr<Impl> opening = std::move(impl_);
  opening->job->wait();
  std::vector<std::size_t> damaged;
  for (std::size_t record = 0; record < opening->plain->info.records.size(); ++record) {
    if (opening->genuine(record)) continue;
    damaged.push_back(record);
    std::ranges::fill(opening->plain->layout.plain_record(opening->plain->groups.span(), record),
                      0);
  }
  return {PlainFrame(std::move(opening->plain)), std::move(damaged)};
}

PlainFrame OpeningFrame::wait() && {
  Salvage left = std::move(*this).salvage();
  if (!left.damaged.empty()) {
    throw Refused(fmt::format("face {} of frame {} has been altered", left.damaged.front(),
                              left.frame.info().index));
  }
  return std::move(left.frame);
}

}  // namespace faceveil
