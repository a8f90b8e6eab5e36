// A photo or an animation as a stream of raw video, for the stages that take frames.
#pragma once

#include <memory>
#include <optional>

#include "pipeline/image/animation.hpp"

namespace faceveil::image {

class AsVideo {
 public:
  // Null, with `source` where it was, if FFmpeg is to read it: what is no picture, or may be a
  // series of them, and animated PNG, and a whole GIF file. Throws Error for a picture that no
  // video can hold.
  static std::unique_ptr<AsVideo> open(AVIOContext& source, const std::string& name, bool is_file);

  AsVideo(std::vector<std::uint8_t> file, const std::string& name);

  // Gives an empty context its one stream.
  void describe(AVFormatContext& context) const;
  // Null after the last.
  av::Packet read();

  bool is_concealed() const { return image_ && image_->is_concealed(); }
  // What the video lacks, in words.
  std::vector<std::string> other_contents() const;

 private:
  av::Picture decode();

  std::vector<std::uint8_t> file_;
  std::optional<Image> image_;
  std::unique_ptr<Animation> animation_;
  std::vector<int> delays_;
  av::Picture first_;
  std::size_t next_ = 0;
  std::int64_t time_ = 0;
};

}  // namespace faceveil::image
