// Decodes a recording's visible pictures in any order.
#pragma once

#include <map>

#include "pipeline/io/decoder.hpp"
#include "pipeline/io/demuxer.hpp"

namespace faceveil {

class PictureSeeker {
 public:
  // It keeps so many bytes of the pictures that are nearest to the latest one.
  PictureSeeker(const std::filesystem::path& path, int threads, std::size_t cache_bytes);

  const AVStream& stream() const { return file_.video(); }
  // The first from `earliest` to `latest`, in the video's time base. Null if there is none.
  av::Picture between(std::int64_t earliest, std::int64_t latest);

 private:
  av::Picture decode();
  void keep(av::Picture picture, std::int64_t wanted);

  av::Demuxer file_;
  int threads_;
  std::size_t cache_bytes_;
  std::optional<av::Decoder> decoder_;
  std::int64_t reached_ = 0;  // the time of its latest picture
  std::map<std::int64_t, av::Picture> cache_;
};

}  // namespace faceveil
