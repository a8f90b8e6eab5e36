// Reads a picture file as a viewer shows it.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "pipeline/image/metadata.hpp"
#include "pipeline/io/input.hpp"
#include "pipeline/picture/orientation.hpp"

namespace faceveil::image {

// FFmpeg's pictures and JPEG's sides end just above these.
inline constexpr std::uint64_t kMaxPixels = 250'000'000;
inline constexpr std::uint32_t kMaxSide = 65'500;

// All of a file or a pipe. Throws Error for one that is past the limit, or of a kind that
// refuse_unreadable_kind names. It returns only the first bytes of what is no picture.
std::vector<std::uint8_t> read_picture_file(const std::filesystem::path& path,
                                            const av::Stop& stop = {});
// The same for the rest of a stream, of any kind.
std::vector<std::uint8_t> read_picture_stream(AVIOContext& source, const std::string& name);

// The start of a message.
std::string unreadable(const std::string& name);

// Any picture as grey, RGB or RGBA, of 8 or 16 bits.
av::Picture packed(const AVFrame& picture);

class Image {
 public:
  enum class Depth { Eight, Own };

  // Reads the header, and borrows the bytes. Throws Error, beginning with `name`, unless they are a
  // picture within the limits.
  Image(Bytes file, std::string name);
  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;
  ~Image();

  Kind kind() const { return kind_; }
  // Upright.
  Size size() const;
  Orientation orientation() const;
  bool has_alpha() const;
  bool is_animation() const;
  // Of a document or a collection; the first, or the one that the file names, is shown.
  int pages() const;
  Bytes xmp() const;
  Metadata harmless_metadata(bool keep_location) const;
  bool is_concealed() const;
  // What the file holds beside its picture and its colours, in words.
  std::vector<std::string> other_contents() const;

  // Upright grey, RGB or RGBA, with its ICC profile. What transparency hid is gone.
  av::Picture decode(Depth depth) const;

 private:
  struct State;

  Bytes file_;
  std::string name_;
  Kind kind_;
  std::unique_ptr<State> state_;
};

}  // namespace faceveil::image
