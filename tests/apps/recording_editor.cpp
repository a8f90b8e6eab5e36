#include "tests/apps/recording_editor.hpp"

namespace faceveil::test {

template <class Self>
auto& RecordingEditor::track_of(Self& self, const AVStream& stream) {
  if (stream.codecpar->codec_type == AVMEDIA_TYPE_AUDIO) return self.sound;
  return stream.index == 0 ? self.pictures : self.faces;
}

RecordingEditor::RecordingEditor(const std::filesystem::path& path)
    : source_(path, av::Demuxer::Edits::Shift) {
  while (const av::Packet packet = source_.read()) {
    track_of(*this, *source_.streams()[packet->stream_index])
        .push_back({{packet->data, packet->data + packet->size},
                    packet->pts,
                    packet->dts,
                    (packet->flags & AV_PKT_FLAG_KEY) != 0});
  }
}

void RecordingEditor::save(const std::filesystem::path& path) const {
  constexpr std::string_view kFailure = "cannot write the edited recording";
  AVFormatContext* context = nullptr;
  av::check(avformat_alloc_output_context2(&context, nullptr, "mp4", path.c_str()), kFailure);
  const av::Owner<AVFormatContext, avformat_free_context> owner(context);
  av::check(avio_open(&context->pb, path.c_str(), AVIO_FLAG_WRITE), kFailure);
  const av::Io file(context->pb);
  for (const AVStream* model : source_.streams()) {
    AVStream* stream = av::allocated(avformat_new_stream(context, nullptr));
    av::check(avcodec_parameters_copy(stream->codecpar, model->codecpar), kFailure);
    av::check(av_dict_copy(&stream->metadata, model->metadata, 0), kFailure);
    stream->time_base = model->time_base;
  }
  av::check(avformat_write_header(context, nullptr), kFailure);
  for (const AVStream* stream : source_.streams()) {
    for (Sample sample : track_of(*this, *stream)) {
      const av::Packet packet = av::make_packet();
      packet->stream_index = stream->index;
      packet->data = sample.bytes.data();
      packet->size = static_cast<int>(sample.bytes.size());
      packet->pts = sample.pts;
      packet->dts = sample.dts;
      packet->duration = av_rescale_q(1, av_inv_q(source_.frame_rate()), stream->time_base);
      packet->flags = sample.key ? AV_PKT_FLAG_KEY : 0;
      av::check(av_write_frame(context, packet.get()), kFailure);
    }
  }
  av::check(av_write_trailer(context), kFailure);
}

}  // namespace faceveil::test
