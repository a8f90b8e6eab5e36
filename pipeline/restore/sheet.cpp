#include "pipeline/restore/sheet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <opencv2/imgproc.hpp>

#include "pipeline/image/writer.hpp"
#include "pipeline/picture/face_pixels.hpp"
#include "pipeline/picture/lettering.hpp"
#include "pipeline/run/warn.hpp"

namespace faceveil {
namespace {

constexpr int kFace = 160, kSheetGap = 16, kCaption = 44;
constexpr int kCellWidth = kFace + kSheetGap, kCellHeight = kFace + kCaption + kSheetGap;

std::string clock_time(double seconds) {
  const long tenths = std::lround(seconds * 10), minutes = tenths / 600;
  if (minutes < 60) return fmt::format("{}:{:04.1f}", minutes, tenths % 600 / 10.0);
  return fmt::format("{}:{:02}:{:02}", minutes / 60, minutes % 60, tenths % 600 / 10);
}

}  // namespace

void Sheet::add(const Frame& frame, const FrameInfo& info) {
  for (const RecordInfo& record : info.records) {
    if (tracks_.size() == kMaxTracks && !tracks_.contains(record.track)) {
      overflowed_ = true;
      continue;
    }
    Track& track = tracks_[record.track];
    if (track.sightings++ == 0) track.start = frame.time * tick_;
    track.end = (frame.time + frame.duration) * tick_;
    if (!std::has_single_bit(track.sightings)) continue;
    track.shown = std::move(track.next);
    track.next = thumbnail(*cut_out(*frame.picture, record.rect), frame.orientation, {kFace, kFace},
                           true, converter_);
  }
}

void Sheet::write(const OutputFile& file, const Observer& observer) const {
  if (overflowed_) {
    warn(observer, fmt::format("{} shows only the first {} tracks; `track` picks others",
                               file.name(), kMaxTracks));
  }
  const int count = std::max(static_cast<int>(tracks_.size()), 1);
  const int columns = std::min(count, std::max(8, static_cast<int>(std::sqrt(count))));
  const av::Picture picture =
      av::make_picture(AV_PIX_FMT_RGB24, columns * kCellWidth + kSheetGap,
                       (count + columns - 1) / columns * kCellHeight + kSheetGap);
  cv::Mat canvas = plane_view(*picture, 0);
  canvas.setTo(cv::Scalar::all(255));
  if (tracks_.empty()) write_text(canvas, "No faces", {kSheetGap, kCellHeight / 2}, 0.6);

  int place = 0;
  for (const auto& [number, track] : tracks_) {
    const cv::Point corner(kSheetGap + place % columns * kCellWidth,
                           kSheetGap + place / columns * kCellHeight);
    ++place;
    const cv::Mat face = plane_view(track.shown ? *track.shown : *track.next, 0);
    face.copyTo(canvas(cv::Rect(corner + cv::Point(0, kFace - face.rows), face.size())));
    write_text(canvas, fmt::format("Track {}", number), corner + cv::Point(0, kFace + 20), 0.55);
    if (tick_ == 0) continue;
    write_text(canvas, fmt::format("{} - {}", clock_time(track.start), clock_time(track.end)),
               corner + cv::Point(0, kFace + 40), 0.45);
  }
  image::write(*picture, {}, file);
}

}  // namespace faceveil
