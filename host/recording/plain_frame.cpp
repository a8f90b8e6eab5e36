#include "host/recording/plain_frame.hpp"

#include "host/base/sha256.hpp"
#include "host/runtime/engine.hpp"

namespace faceveil {

PlainFrame::Impl::Impl(Engine& engine, Scheme scheme, FrameInfo frame)
    : info(std::move(frame)),
      layout(scheme, info),
      groups(engine.impl().scheduler.pool(host::Contents::Secret).take(layout.plain_bytes())),
      salts(info.has_commitments ? info.records.size() : 0) {}

std::span<std::uint8_t> PlainFrame::Impl::plane(std::size_t record, std::size_t plane) const {
  const std::size_t bytes = info.records.at(record).plane_bytes.at(plane);
  return groups.span().subspan(layout.plain_offset(record, plane), bytes);
}

std::span<std::uint8_t> PlainFrame::Impl::padding(std::size_t record, std::size_t plane) const {
  return {std::to_address(this->plane(record, plane).end()),
          groups.data() + layout.plain_offset(record, plane + 1)};
}

host::Digest PlainFrame::Impl::commitment(std::size_t record) const {
  const host::RecordFields fields = host::fields_of(info.records[record]);
  host::Sha256 hash;
  hash.add(host::kFaceDomain)
      .add(salts[record])
      .add(host::bytes_of(fields.codec))
      .add(host::bytes_of(fields.plane_bytes));
  for (std::size_t index = 0; index < kMaxPlanes; ++index) hash.add(plane(record, index));
  return hash.finish();
}

PlainFrame::PlainFrame(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
PlainFrame::PlainFrame(PlainFrame&&) noexcept = default;
PlainFrame& PlainFrame::operator=(PlainFrame&&) noexcept = default;
PlainFrame::~PlainFrame() = default;

const FrameInfo& PlainFrame::info() const { return impl_->info; }

std::span<std::uint8_t> PlainFrame::plane(std::size_t record, std::size_t plane) {
  return impl_->plane(record, plane);
}

std::span<const std::uint8_t> PlainFrame::plane(std::size_t record, std::size_t plane) const {
  return impl_->plane(record, plane);
}

}  // namespace faceveil
