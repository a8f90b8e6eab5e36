#include "pipeline/io/mp4_stream.hpp"

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include <algorithm>
#include <limits>
#include <utility>

namespace faceveil::av {
namespace {

constexpr int kFragmentsBetweenPauses = 256;
constexpr std::uint64_t kMaxHeaderBytes = 64 << 20;
constexpr std::uint64_t kEndless = std::numeric_limits<std::uint64_t>::max();

bool is_box(std::string_view header, std::string_view type) {
  return header.size() >= 8 && header.substr(4, 4) == type;
}

}  // namespace

bool Mp4Stream::starts(AVIOContext& source) { return is_box(peek(source, 8), "ftyp"); }

Mp4Stream::Mp4Stream(AVIOContext& source) : source_(source) {
  for (;;) {
    const std::string box = read_box_header();
    const std::size_t start = pending_.size();
    pending_ += box;
    if (is_box(box, "mdat")) break;
    if (left_in_box_ > kMaxHeaderBytes || pending_.size() > kMaxHeaderBytes) break;
    const std::string body = take(source_, static_cast<int>(std::exchange(left_in_box_, 0)));
    pending_ += body;
    if (is_box(box, "moof")) {
      // Fragments that do not state their time would start at 0 again after a pause.
      if (body.find("tfdt") != std::string::npos) header_ = pending_.substr(0, start);
      break;
    }
    if (!is_box(box, "moov")) continue;
    movie_ = ContainerHeader::of_movie(body, std::ssize(pending_) - std::ssize(body));
    for (const auto& [position, byte] : std::exchange(movie_.corrections, {})) {
      pending_[position] = static_cast<char>(byte);
    }
    layout_ = body.find("mvex") != std::string::npos ? Layout::Fragments : Layout::IndexFirst;
  }
  context_ = reading_context(this, [](void* self, std::uint8_t* buffer, int size) {
    return static_cast<Mp4Stream*>(self)->read(buffer, size);
  });
}

Mp4Stream::~Mp4Stream() { free_reading_context(context_); }

// After a header that makes no sense, all the rest counts as one box.
std::string Mp4Stream::read_box_header() {
  std::string header = take(source_, 8);
  std::uint64_t size = header.size() == 8 ? AV_RB32(header.data()) : 0;
  if (size == 1) {
    header += take(source_, 8);
    size = header.size() == 16 ? AV_RB64(header.data() + 8) : 0;
  }
  left_in_box_ = size == 0 || size < header.size() ? kEndless : size - header.size();
  return header;
}

int Mp4Stream::read(std::uint8_t* buffer, int size) {
  if (!paused_ && delivered_ == pending_.size() && left_in_box_ == 0) {
    pending_ = read_box_header();
    delivered_ = 0;
    paused_ =
        !header_.empty() && is_box(pending_, "moof") && ++fragments_ == kFragmentsBetweenPauses;
  }
  if (paused_) return AVERROR_EOF;
  if (delivered_ < pending_.size()) {
    const std::size_t count = pending_.copy(reinterpret_cast<char*>(buffer), size, delivered_);
    delivered_ += count;
    return static_cast<int>(count);
  }
  const int count = avio_read_partial(
      &source_, buffer, static_cast<int>(std::min<std::uint64_t>(size, left_in_box_)));
  if (count > 0) left_in_box_ -= count;
  return count == 0 ? AVERROR_EOF : count;
}

void Mp4Stream::resume() {
  pending_.insert(0, header_);
  paused_ = false;
  fragments_ = 0;
  context_->buf_ptr = context_->buf_end = context_->buffer;
  context_->eof_reached = 0;
  context_->pos = avio_tell(&source_) - std::ssize(pending_);
}

}  // namespace faceveil::av
