#include "pipeline/card/card_picture.hpp"

#include <utility>

#include "pipeline/card/card_planes.hpp"
#include "pipeline/picture/converter.hpp"

namespace faceveil {
namespace {

constexpr std::pair<PixelLayout, AVPixelFormat> kPlanarFormats[] = {
    {PixelLayout::I420, AV_PIX_FMT_YUV420P},
    {PixelLayout::I420Deep, AV_PIX_FMT_YUV420P10LE},
    {PixelLayout::Rgb, AV_PIX_FMT_RGB24},
    {PixelLayout::Bgr, AV_PIX_FMT_BGR24}};

av::Picture without_planes(const AVFrame& model, int width, int height) {
  av::Picture picture = av::make_frame();
  av::check(av_frame_copy_props(picture.get(), &model), "cannot copy a picture");
  picture->format = model.format;
  picture->width = width;
  picture->height = height;
  return picture;
}

}  // namespace

AVPixelFormat format_of(PixelLayout layout) {
  return std::ranges::find(kPlanarFormats, host::picture::planar(layout),
                           [](const auto& pair) { return pair.first; })
      ->second;
}

std::optional<PixelLayout> layout_of(AVPixelFormat format) {
  for (const auto& [layout, own] : kPlanarFormats) {
    if (own == without_range(format)) return layout;
  }
  return std::nullopt;
}

Surface surface_of(const AVFrame& picture) {
  const Size size = size_of(picture);
  Surface surface{layout_of(av::pixel_format(picture)).value(), size.width, size.height};
  std::copy_n(picture.data, surface.plane_count(), surface.planes.begin());
  std::copy_n(picture.linesize, surface.plane_count(), surface.strides.begin());
  return surface;
}

CardPicture::CardPicture(CardLink link, const AVFrame& model, const Surface& surface,
                         host::Timeline::Block memory)
    : link_(std::move(link)),
      surface_(surface),
      memory_(std::move(memory)),
      format_(av::pixel_format(model)),
      range_(model.color_range) {}

CardPicture::~CardPicture() {
  if (!memory_) timeline().settle(used_until_);  // the caller may free it
}

CardPicture* CardPicture::of(const AVFrame& picture) {
  if (picture.data[0] != nullptr || picture.buf[0] == nullptr) return nullptr;
  return static_cast<CardPicture*>(av_buffer_get_opaque(picture.buf[0]));
}

av::Picture CardPicture::wrap(const CardLink& link, const AVFrame& model, const Surface& surface,
                              host::Timeline::Block memory) {
  av::Picture picture =
      without_planes(model, static_cast<int>(surface.width), static_cast<int>(surface.height));
  picture->crop_left = picture->crop_top = picture->crop_right = picture->crop_bottom = 0;
  picture->buf[0] = av::buffer_owning(
      std::unique_ptr<CardPicture>(new CardPicture(link, model, surface, std::move(memory))));
  return picture;
}

av::Picture CardPicture::upload(const CardLink& link, const AVFrame& picture) {
  const Surface from = surface_of(picture);
  const host::picture::OwnSurface to(*link.timeline, host::picture::semi_planar(from.layout),
                                     from.width, from.height);
  const Rect all = host::picture::whole(from);
  host::picture::paste(*link.timeline, link.cpu, from, to, {&all, 1});
  av::Picture uploaded = wrap(link, picture, to, to.memory);
  of(*uploaded)->host_ = on_host(picture);
  of(*uploaded)->host_is_whole_ = true;
  return uploaded;
}

template <class Work>
void CardPicture::on_card(Work work) {
  if (lost_) return;
  if (!origin_ && !(memory_ && host_is_whole_)) return timeline().insist(work);
  if (timeline().attempt(work)) return;
  lost_ = true;
  gathering_.reset();
  if (std::exchange(host_is_whole_, true)) return;
  const av::Picture edited = std::exchange(host_, origin_());
  if (!changed_.empty()) av::check(av_frame_make_writable(host_.get()), "cannot copy a picture");
  for (const Rect& rect : changed_) {
    host::picture::convert(link_.cpu, host::picture::part(surface_of(*edited), rect),
                           host::picture::part(surface_of(*host_), rect));
  }
}

av::Picture CardPicture::blank() const {
  av::Picture picture = av::make_picture(format_, static_cast<int>(surface_.width),
                                         static_cast<int>(surface_.height));
  picture->color_range = range_;
  return picture;
}

void CardPicture::prepare_search() {
  if (std::min(surface_.width, surface_.height) < kSmallestSide) return;
  timeline().attempt([&] { planes_ = std::make_unique<CardPlanes>(timeline(), surface_); });
  used_until_ = timeline().now();
}

std::unique_ptr<CardPlanes> CardPicture::take_planes() { return std::move(planes_); }

void CardPicture::request(const std::vector<Rect>& rects) {
  if (host_is_whole_ || rects.empty() || rects == filled_) return;
  if (gathering_ && gathering_->rects() == rects) return;
  on_card([&] { gathering_.emplace(timeline(), surface_, rects); });
}

AVFrame& CardPicture::parts(const std::vector<Rect>& rects) {
  request(rects);
  if (!host_) host_ = blank();
  if (gathering_ && !host_is_whole_) {
    on_card([&] { gathering_->deliver(link_.cpu, surface_of(*host_)); });
    filled_ = rects;
  }
  gathering_.reset();
  return *host_;
}

void CardPicture::paste(const std::vector<Rect>& rects, Change change) {
  if (rects.empty()) return;
  changed_.insert(changed_.end(), rects.begin(), rects.end());
  on_card([&] {
    if (change == Change::Any) {
      return host::picture::paste(timeline(), link_.cpu, surface_of(*host_), surface_, rects);
    }
    host::picture::blacken(timeline(), surface_, rects, range_ == AVCOL_RANGE_JPEG);
  });
  used_until_ = timeline().now();
}

void CardPicture::wait() {
  on_card([&] { timeline().wait(used_until_); });
}

const AVFrame& CardPicture::whole() {
  const AVFrame& all = parts({host::picture::whole(surface_)});
  host_is_whole_ = true;
  return all;
}

bool is_on_card(const AVFrame& picture) {
  const CardPicture* card = CardPicture::of(picture);
  return card != nullptr && !card->is_lost();
}

av::Picture on_host(const AVFrame& picture) {
  CardPicture* card = CardPicture::of(picture);
  if (card == nullptr) return av::Picture(av::allocated(av_frame_clone(&picture)));
  const AVFrame& pixels = card->whole();
  av::Picture result = without_planes(picture, picture.width, picture.height);
  for (int i = 0; i < AV_NUM_DATA_POINTERS; ++i) {
    if (pixels.buf[i] != nullptr) result->buf[i] = av::allocated(av_buffer_ref(pixels.buf[i]));
    result->data[i] = pixels.data[i];
    result->linesize[i] = pixels.linesize[i];
  }
  return result;
}

AVFrame& parts_of(AVFrame& picture, const std::vector<Rect>& rects) {
  CardPicture* card = CardPicture::of(picture);
  return card != nullptr ? card->parts(rects) : picture;
}

}  // namespace faceveil
