// A photo or an animated WebP file as a stream of raw video, for the stages that take frames.
#pragma once

#include <memory>

#include "pipeline/image/image.hpp"

namespace faceveil::image {

class AsVideo {
 public:
  // Null, with `source` where it was, if FFmpeg is to read it: what is no picture, or may be a
  // series of them, and GIF and animated PNG. Throws Error for a picture that no video can hold.
  static std::unique_ptr<AsVideo> open(AVIOContext& source, const std::string& name, bool is_file);

  AsVideo(std::vector<std::uint8_t> file, const std::string& name);

  // Gives an empty context its one stream.
  void describe(AVFormatContext& context) const;
  // Null after the last.
  av::Packet read();

  const Image& image() const { return image_; }

 private:
  av::Picture decode(std::size_t index);

  std::vector<std::uint8_t> file_;
  Image image_;
  std::vector<int> delays_;
  av::Picture first_;
  std::size_t next_ = 0;
  std::int64_t time_ = 0;
};

}  // namespace faceveil::image
