#include <atomic>

#include "faceveil/error.hpp"
#include "host/recording/plain_frame.hpp"
#include "host/recording/secret.hpp"
#include "host/runtime/engine.hpp"

namespace faceveil {

struct Sealer::Impl {
  Impl(Engine& owner, std::span<const PublicKey> keys)
      : engine(owner),
        scheme(keys.front().scheme()),
        recipients(keys.size()),
        secret(host::RecordingSecret::fresh(keys)),
        cipher(host::suite(scheme).load(engine, keys.front().impl().key)) {}

  Engine& engine;
  Scheme scheme;
  std::size_t recipients;
  host::RecordingSecret secret;
  std::unique_ptr<const host::FaceCipher> cipher;
  std::atomic<std::uint64_t> next_index = 0;
};

struct SealedFrame::Impl {
  std::shared_ptr<const Sealer::Impl> sealer;
  std::unique_ptr<PlainFrame::Impl> plain;
  host::Buffer memory;
  std::span<std::uint8_t> room;        // for the packet with a header
  std::unique_ptr<host::FaceJob> job;  // last, so that it ends before its memory goes

  std::span<std::uint8_t> sealed() const { return plain->layout.parts(room).sealed; }
};

Sealer::Sealer(Engine& engine, const PublicKey& recipient)
    : Sealer(engine, std::span(&recipient, 1)) {}

Sealer::Sealer(Engine& engine, std::span<const PublicKey> recipients)
    : impl_(std::make_shared<Impl>(engine, host::distinct_recipients(recipients))) {}

PlainFrame Sealer::prepare(FrameInfo frame) {
  frame.index = 0;
  host::validate(impl_->scheme, frame);
  auto plain = std::make_unique<PlainFrame::Impl>(impl_->engine, impl_->scheme, std::move(frame));
  plain->info.index = impl_->next_index++;
  plain->sealer = impl_.get();
  return PlainFrame(std::move(plain));
}

SealedFrame Sealer::seal(PlainFrame frame) {
  // A foreign frame could repeat an index, and with it a record's key.
  if (frame.impl_->sealer != impl_.get()) throw UsageError("another sealer prepared this frame");
  auto sealed = std::make_unique<SealedFrame::Impl>(impl_, std::move(frame.impl_));
  const PlainFrame::Impl& plain = *sealed->plain;

  // The ciphertext is written in place, and starts on a cache line.
  const std::size_t lead = -plain.layout.clear_bytes() % 64;
  sealed->memory = impl_->engine.impl()
                       .scheduler.pool(host::Contents::Public)
                       .take(lead + plain.layout.packet_bytes(impl_->recipients));
  sealed->room = sealed->memory.span().subspan(lead);
  sealed->job = impl_->cipher->submit({.direction = host::Direction::Encrypt,
                                       .keys = impl_->secret.record_keys(plain.info),
                                       .layout = plain.layout,
                                       .plain = plain.groups.span(),
                                       .sealed = sealed->sealed()});
  return SealedFrame(std::move(sealed));
}

SealedFrame::SealedFrame(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
SealedFrame::SealedFrame(SealedFrame&&) noexcept = default;
SealedFrame& SealedFrame::operator=(SealedFrame&&) noexcept = default;
SealedFrame::~SealedFrame() = default;

const FrameInfo& SealedFrame::info() const { return impl_->plain->info; }

void SealedFrame::wait() {
  if (!impl_->job) return;
  impl_->job->wait();
  impl_->job.reset();
  impl_->plain->groups = {};
  kernels::declassify(impl_->sealed().data(), impl_->sealed().size());  // ciphertext
}

void SealedFrame::cipher_image(std::size_t record, std::size_t plane,
                               std::span<std::uint8_t> image) {
  if (image.size() > info().records.at(record).plane_bytes.at(plane)) {
    throw UsageError("a cipher image cannot be longer than its plane");
  }
  wait();
  const std::size_t start = impl_->plain->layout.sealed_offset(record, plane);
  host::suite(impl_->sealer->scheme).cipher_image(impl_->sealed().subspan(start), image);
}

std::span<const std::uint8_t> SealedFrame::packet(Marks marks) {
  wait();
  const host::Layout& layout = impl_->plain->layout;
  const host::RecordingSecret& secret = impl_->sealer->secret;
  const bool has_header = marks.key_frame || info().index == 0;
  const std::size_t recipients = has_header ? impl_->sealer->recipients : 0;
  const std::span<std::uint8_t> packet = impl_->room.first(layout.packet_bytes(recipients));
  const auto parts = layout.parts(packet);
  host::write_clear_fields({impl_->sealer->scheme, info(), has_header, marks.last, recipients},
                           parts.clear);
  if (has_header) std::ranges::copy(secret.header(), parts.header.begin());
  std::ranges::copy(secret.mac(parts.clear, parts.header), parts.mac.begin());
  kernels::declassify(parts.mac.data(), parts.mac.size());  // it is there to be published
  return packet;
}

}  // namespace faceveil
