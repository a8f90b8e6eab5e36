// A picture whose pixels lie on a card. It travels as an av::Picture like any other, with the size,
// the tags and the planar format that it would have on the host, and with no planes.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "host/picture/surface.hpp"
#include "pipeline/io/ffmpeg.hpp"

namespace faceveil {

class CardPlanes;

// A video's stream on a card, and the CPU code that works beside it.
struct CardLink {
  std::shared_ptr<host::Timeline> timeline;
  kernels::InstructionSet cpu;
};

// The format in which such pixels are sealed, and back.
AVPixelFormat format_of(PixelLayout layout);
std::optional<PixelLayout> layout_of(AVPixelFormat format);
// Of a picture on the host, whose format has a layout.
Surface surface_of(const AVFrame& picture);

// For one thread at a time. If the card fails, the pixels come again from their origin, with all
// changes so far. With no origin, a call that fails twice throws DeviceError.
class CardPicture {
 public:
  using Origin = std::function<av::Picture()>;

  // A smaller picture is not worth bringing to a card, and is never searched there.
  static constexpr int kSmallestSide = 16;

  // Null for a picture on the host.
  static CardPicture* of(const AVFrame& picture);
  // `model` gives the tags and the format. The memory is the timeline's, or else the caller's.
  static av::Picture wrap(const CardLink& link, const AVFrame& model, const Surface& surface,
                          host::Timeline::Block memory);
  // Keeps the host's pixels as their origin. Throws DeviceError.
  static av::Picture upload(const CardLink& link, const AVFrame& picture);

  CardPicture(const CardPicture&) = delete;
  CardPicture& operator=(const CardPicture&) = delete;
  ~CardPicture();

  void set_origin(Origin origin) { origin_ = std::move(origin); }
  // Whether the card has fallen behind the host, for good.
  bool is_lost() const { return lost_; }
  host::Timeline& timeline() const { return *link_.timeline; }
  const Surface& surface() const { return surface_; }
  const host::Timeline::Block& memory() const { return memory_; }

  // Starts what a Scene will need, so that it need not wait. The Scene takes it; it may be null.
  void prepare_search();
  std::unique_ptr<CardPlanes> take_planes();

  // Starts gathering what `parts` will be asked for.
  void request(const std::vector<Rect>& rects);
  // A picture on the host, of which only these rectangles are sure to be filled. The caller may
  // make it writable and change them, and must then paste them.
  AVFrame& parts(const std::vector<Rect>& rects);
  // If they have become black, nothing need cross the link.
  enum class Change { Any, Black };
  void paste(const std::vector<Rect>& rects, Change change);

  // Until the card has done all that was asked of this picture.
  void wait();

  const AVFrame& whole();

 private:
  CardPicture(CardLink link, const AVFrame& model, const Surface& surface,
              host::Timeline::Block memory);

  template <class Work>
  void on_card(Work work);
  av::Picture blank() const;

  CardLink link_;
  Surface surface_;
  host::Timeline::Block memory_;
  AVPixelFormat format_;
  AVColorRange range_;
  Origin origin_;
  std::unique_ptr<CardPlanes> planes_;
  std::optional<host::picture::Gathering> gathering_;
  av::Picture host_;
  std::vector<Rect> filled_, changed_;
  host::Timeline::Point used_until_ = 0;
  bool host_is_whole_ = false, lost_ = false;
};

// These take a picture wherever it lies.

bool is_on_card(const AVFrame& picture);
// It shares the picture's memory if that is the host's.
av::Picture on_host(const AVFrame& picture);
// As CardPicture::parts, or the picture itself.
AVFrame& parts_of(AVFrame& picture, const std::vector<Rect>& rects);

}  // namespace faceveil
