#include "pipeline/io/read_back.hpp"

#include <array>

#include "pipeline/io/boxes.hpp"
#include "pipeline/io/track_header.hpp"

namespace faceveil::av {
namespace {

constexpr std::string_view kReadBackFailure = "cannot read back what is to be signed";

}  // namespace

ReadBack::ReadBack(AVIOContext& file, Sink sink) : file_(file), sink_(std::move(sink)) {
  // The muxer goes back to fill in the sizes of boxes, which it can only within this.
  constexpr int kBufferBytes = 4 << 20;
  const auto write = [](void* opaque, auto* bytes, int size) {
    auto& self = *static_cast<ReadBack*>(opaque);
    avio_write(&self.file_, bytes, size);
    avio_flush(&self.file_);
    self.unread_.append(reinterpret_cast<const char*>(bytes), size);
    return self.file_.error < 0 ? self.file_.error : size;
  };
  auto* buffer = static_cast<std::uint8_t*>(allocated(av_malloc(kBufferBytes)));
  context_ = allocated(avio_alloc_context(buffer, kBufferBytes, 1, this, nullptr, write, nullptr));
}

void ReadBack::catch_up() {
  avio_flush(context_);
  if (header_.empty()) {
    const std::string_view moov = box_at(unread_, "moov");
    if (moov.empty()) return;
    tracks_ = track_headers(moov);
    header_.assign(unread_.c_str(), moov.data() + moov.size());
    unread_.erase(0, header_.size());
  }
  if (!box_at(unread_, "moof").empty()) read_fragments();
  unread_.clear();
}

void ReadBack::read_fragments() {
  using Parts = std::array<std::string_view, 2>;
  Parts rest = {header_, unread_};
  const Owner<AVIOContext, free_reading_context> bytes(
      reading_context(&rest, [](void* opaque, std::uint8_t* buffer, int size) {
        for (std::string_view& part : *static_cast<Parts*>(opaque)) {
          const std::size_t count = part.copy(reinterpret_cast<char*>(buffer), size);
          part.remove_prefix(count);
          if (count > 0) return static_cast<int>(count);
        }
        return AVERROR_EOF;
      }));
  Options options;
  options.set("advanced_editlist", "0");
  AVFormatContext* context = allocated(avformat_alloc_context());
  context->pb = bytes.get();
  context->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;
  check(avformat_open_input(&context, "", av_find_input_format("mp4"), options.address()),
        kReadBackFailure);
  const Owner<AVFormatContext, avformat_close_input> owner(context);
  for (AVStream* stream : std::span(context->streams, context->nb_streams)) {
    if (stream->codecpar->codec_type == AVMEDIA_TYPE_DATA) stream->discard = AVDISCARD_ALL;
  }
  for (const Packet sample = make_packet();; av_packet_unref(sample.get())) {
    const int code = av_read_frame(context, sample.get());
    if (code == AVERROR_EOF) break;
    check(code, kReadBackFailure);
    sink_(*context->streams[sample->stream_index], *sample);
  }
  forget_complaint();
}

}  // namespace faceveil::av
