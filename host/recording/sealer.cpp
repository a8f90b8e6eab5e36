#include <mutex>

#include "faceveil/error.hpp"
#include "host/recording/plain_frame.hpp"
#include "host/recording/secret.hpp"
#include "host/runtime/engine.hpp"

namespace faceveil {

struct Sealer::Impl {
  Impl(Engine& owner, std::span<const PublicKey> keys, const host::RecordingSecret& secret)
      : engine(owner),
        scheme(secret.scheme()),
        recipients(keys.size()),
        header(secret.header().begin(), secret.header().end()),
        ratchet(secret.ratchet()),
        cipher(host::suite(scheme).load(engine, keys.front().impl().key)) {}

  // Without an index, the next.
  std::unique_ptr<PlainFrame::Impl> prepare(FrameInfo frame, std::optional<std::uint64_t> index) {
    frame.index = index.value_or(0);
    host::validate(scheme, frame);
    auto plain = std::make_unique<PlainFrame::Impl>(engine, scheme, std::move(frame));
    plain->sealer = this;
    const std::lock_guard lock(mutex);
    plain->info.index = index.value_or(next_index);
    plain->keys.emplace(kPacketVersion, ratchet.advance_to(plain->info.index));
    next_index = plain->info.index + 1;
    return plain;
  }

  Engine& engine;
  Scheme scheme;
  std::size_t recipients;
  std::vector<std::uint8_t> header;
  host::Ratchet ratchet;
  std::unique_ptr<const host::FaceCipher> cipher;
  std::mutex mutex;
  std::uint64_t next_index = 0;
};

struct SealedFrame::Impl {
  std::shared_ptr<const Sealer::Impl> sealer;
  std::unique_ptr<PlainFrame::Impl> plain;
  host::Buffer memory;
  std::span<std::uint8_t> room;        // for the packet with a header and a statement
  std::unique_ptr<host::FaceJob> job;  // last, so that it ends before its memory goes

  std::span<std::uint8_t> sealed() const { return plain->layout.parts(room).sealed; }
};

Sealer::Sealer(Engine& engine, const PublicKey& recipient)
    : Sealer(engine, std::span(&recipient, 1)) {}

Sealer::Sealer(Engine& engine, std::span<const PublicKey> recipients) {
  const std::vector<PublicKey> keys = host::distinct_recipients(recipients);
  impl_ = std::make_shared<Impl>(engine, keys, host::RecordingSecret::fresh(keys));
}

PlainFrame Sealer::prepare(FrameInfo frame) {
  return PlainFrame(impl_->prepare(std::move(frame), std::nullopt));
}

PlainFrame Sealer::prepare_copy(FrameInfo frame, const PlainFrame* opened) {
  const std::uint64_t index = frame.index;
  std::unique_ptr<PlainFrame::Impl> plain = impl_->prepare(std::move(frame), index);
  plain->is_copy = true;
  for (std::size_t record = 0; record < plain->info.records.size(); ++record) {
    if (plain->info.records[record].state != FaceState::Original) continue;
    if (opened == nullptr || opened->info().records.at(record) != plain->info.records[record]) {
      throw UsageError("an original face can only be copied as it is");
    }
    for (std::size_t plane = 0; plane < kMaxPlanes; ++plane) {
      std::ranges::copy(opened->plane(record, plane), plain->plane(record, plane).begin());
    }
    if (plain->info.has_commitments) plain->salts[record] = opened->impl_->salts.at(record);
  }
  return PlainFrame(std::move(plain));
}

SealedFrame Sealer::seal(PlainFrame frame) {
  // A foreign frame could repeat an index, and with it a record's key.
  if (frame.impl_->sealer != impl_.get()) throw UsageError("another sealer prepared this frame");
  auto sealed = std::make_unique<SealedFrame::Impl>(impl_, std::move(frame.impl_));
  PlainFrame::Impl& plain = *sealed->plain;

  // The ciphertext is written in place, and starts on a cache line.
  const std::size_t lead = -plain.layout.clear_bytes() % 64;
  sealed->memory = impl_->engine.impl()
                       .scheduler.pool(host::Contents::Public)
                       .take(lead + plain.layout.packet_bytes(impl_->recipients) +
                             (plain.info.has_commitments ? kMaxStatementBytes : 0));
  sealed->room = sealed->memory.span().subspan(lead);
  std::vector<host::SecretDigest> keys = plain.keys.value().record_keys(plain.info);
  const auto salts = plain.layout.parts(sealed->room).clear.last(plain.layout.salt_bytes());
  for (std::size_t record = 0; record < plain.salts.size(); ++record) {
    if (!plain.is_copy) {
      host::fill_random(plain.salts[record]);
      auto& commitment = plain.info.records[record].commitment = plain.commitment(record);
      kernels::declassify(commitment.data(), commitment.size());  // its salt hides the face
    }
    std::ranges::copy(host::masked_salt(keys[record], plain.salts[record]),
                      &salts[record * sizeof(host::Digest)]);
  }
  kernels::declassify(salts.data(), salts.size());  // ciphertext
  plain.salts.clear();
  sealed->job = impl_->cipher->submit({.direction = host::Direction::Encrypt,
                                       .keys = std::move(keys),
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
  if (marks.statement.size() > (info().has_commitments ? kMaxStatementBytes : 0)) {
    throw UsageError("this frame has no room for that statement");
  }
  const bool has_header = marks.key_frame || info().index == 0;
  const std::size_t recipients = has_header ? impl_->sealer->recipients : 0;
  const std::size_t statement = marks.statement.size();
  const std::span<std::uint8_t> packet =
      impl_->room.first(layout.packet_bytes(recipients) + statement);
  const auto parts = layout.parts(packet, statement);
  host::write_clear_fields(
      {impl_->sealer->scheme, info(), has_header, marks.last, recipients, statement}, parts.clear);
  if (has_header) std::ranges::copy(impl_->sealer->header, parts.header.begin());
  std::ranges::copy(marks.statement, parts.statement.begin());
  std::ranges::copy(impl_->plain->keys.value().mac(parts.clear, parts.header, parts.statement),
                    parts.mac.begin());
  impl_->plain->keys.reset();
  kernels::declassify(parts.mac.data(), parts.mac.size());  // it is there to be published
  return packet;
}

}  // namespace faceveil
