// The bytes of a rectangle in a picture. docs/formats/container.md gives the layout.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "faceveil/packet.hpp"
#include "pipeline/io/ffmpeg.hpp"
#include "pipeline/picture/converter.hpp"

namespace faceveil {

// Whether faces are sealed in this format: every sample is a whole byte or a 16-bit word.
bool is_sealable(AVPixelFormat format);
// The format itself if it is sealable, and otherwise the nearest that is.
AVPixelFormat sealable_format(AVPixelFormat format);

// Grows a rectangle to whole chroma samples, but not past the picture.
Rect round_outward(Rect rect, AVPixelFormat format, Size picture);

std::vector<Rect> rects_of(const FrameInfo& frame);

// From here on the picture is on the host, the format is sealable, and the rectangle is rounded and
// inside the picture.

std::array<std::uint32_t, kMaxPlanes> plane_bytes(Rect rect, AVPixelFormat format);
std::size_t raw_bytes(Rect rect, AVPixelFormat format);

// Throws Error if the faces are too many or, before any coding, too large for one packet.
void check_face_limits(const FrameInfo& frame, AVPixelFormat format);

// `bytes` is as long as plane_bytes says; for a plane that the format lacks they do nothing.
void read_plane(const AVFrame& picture, Rect rect, std::size_t plane,
                std::span<std::uint8_t> bytes);
void write_plane(AVFrame& picture, Rect rect, std::size_t plane,
                 std::span<const std::uint8_t> bytes);

// Clears the bits of each sample that lie above the format's depth.
void limit_to_depth(std::span<std::uint8_t> bytes, AVPixelFormat format);

void fill_black(AVFrame& picture, Rect rect);

// A picture of its own, with the colour tags and the pixel aspect of the whole.
av::Picture cut_out(const AVFrame& picture, Rect rect);
// `part` is as large as the rectangle, and has the picture's format.
void paste(AVFrame& picture, Rect rect, const AVFrame& part);

// The samples of each component, Y, U, V, A or R, G, B, A, as a matrix of 16-bit values.
std::vector<cv::Mat> read_components(const AVFrame& picture, Rect rect);
void write_components(AVFrame& picture, Rect rect, std::span<const cv::Mat> components);

}  // namespace faceveil
