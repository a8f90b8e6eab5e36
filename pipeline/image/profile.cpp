#include "pipeline/image/profile.hpp"

extern "C" {
#include <libavutil/csp.h>
#include <libavutil/intreadwrite.h>
}

#include <lcms2.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "pipeline/image/heif.hpp"
#include "pipeline/image/segments.hpp"
#include "pipeline/picture/converter.hpp"

namespace faceveil::image {
namespace {

using CmsProfile = std::unique_ptr<void, decltype(&cmsCloseProfile)>;
using CmsTransform = std::unique_ptr<void, decltype(&cmsDeleteTransform)>;
using CmsCurve = av::Owner<cmsToneCurve, cmsFreeToneCurve>;

struct Gamut {
  cmsCIExyY white;
  cmsCIExyYTRIPLE primaries;
};

CmsProfile open_profile(Bytes icc) {
  return {icc.empty() ? nullptr : cmsOpenProfileFromMem(icc.data(), icc.size()), cmsCloseProfile};
}

// Of a code of ITU-T H.273.
Gamut gamut_numbered(int code) {
  const AVColorPrimariesDesc* known =
      code < AVCOL_PRI_NB ? av_csp_primaries_desc_from_id(static_cast<AVColorPrimaries>(code))
                          : nullptr;
  if (known == nullptr) known = av_csp_primaries_desc_from_id(AVCOL_PRI_BT709);
  const auto point = [](AVCIExy xy) { return cmsCIExyY{av_q2d(xy.x), av_q2d(xy.y), 1}; };
  return {point(known->wp), {point(known->prim.r), point(known->prim.g), point(known->prim.b)}};
}

// ITU-R BT.2100's curves, as multiples of the 203 cd/m² of a white page.
double hdr_light(double value, bool is_pq) {
  if (is_pq) {
    const double root = std::pow(value, 1 / 78.84375);
    return std::pow(std::max(root - 0.8359375, 0.0) / (18.8515625 - 18.6875 * root),
                    1 / 0.1593017578125) *
           10000 / 203;
  }
  const double scene = value <= 0.5
                           ? value * value / 3
                           : (std::exp((value - 0.55991073) / 0.17883277) + 0.28466892) / 12;
  return std::pow(scene, 1.2) * 1000 / 203;
}

CmsCurve srgb_curve() {
  constexpr double kParameters[] = {2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};
  return CmsCurve(cmsBuildParametricToneCurve(nullptr, 4, kParameters));
}

// Viewers show the curves of ordinary video as sRGB.
CmsCurve curve_numbered(int code) {
  if (code == AVCOL_TRC_GAMMA22) return CmsCurve(cmsBuildGamma(nullptr, 2.2));
  if (code == AVCOL_TRC_GAMMA28) return CmsCurve(cmsBuildGamma(nullptr, 2.8));
  if (code == AVCOL_TRC_LINEAR) return CmsCurve(cmsBuildGamma(nullptr, 1));
  if (code != AVCOL_TRC_SMPTE2084 && code != AVCOL_TRC_ARIB_STD_B67) return srgb_curve();
  // Highlights roll off above the knee.
  constexpr double kKnee = 0.6;
  std::vector<cmsUInt16Number> table(4096);
  for (std::size_t i = 0; i < table.size(); ++i) {
    const double light = hdr_light(i / (table.size() - 1.0), code == AVCOL_TRC_SMPTE2084);
    const double over = std::max(light - kKnee, 0.0);
    table[i] = std::lround(65535 * (light - over + (1 - kKnee) * over / (over + 1 - kKnee)));
  }
  return CmsCurve(cmsBuildTabulatedToneCurve16(nullptr, table.size(), table.data()));
}

std::vector<std::uint8_t> make_icc(const Gamut& gamut, const CmsCurve& curve) {
  cmsToneCurve* const curves[] = {av::allocated(curve.get()), curve.get(), curve.get()};
  const CmsProfile made(cmsCreateRGBProfile(&gamut.white, &gamut.primaries, curves),
                        cmsCloseProfile);
  cmsUInt32Number size = 0;
  if (!made || cmsSaveProfileToMem(made.get(), nullptr, &size) == 0) return {};
  std::vector<std::uint8_t> icc(size);
  cmsSaveProfileToMem(made.get(), icc.data(), &size);
  return icc;
}

Profile profile_numbered(int primaries, int transfer) {
  const bool is_hdr = transfer == AVCOL_TRC_SMPTE2084 || transfer == AVCOL_TRC_ARIB_STD_B67;
  if (primaries <= AVCOL_PRI_UNSPECIFIED &&
      (transfer <= AVCOL_TRC_UNSPECIFIED || transfer == AVCOL_TRC_IEC61966_2_1)) {
    return {};
  }
  return {make_icc(gamut_numbered(primaries), curve_numbered(transfer)), is_hdr};
}

Profile profile_of_chunks(Bytes file) {
  const Bytes gamma = find_segment(file, "gAMA").value_or(Bytes());
  const Bytes points = find_segment(file, "cHRM").value_or(Bytes());
  const auto number = [](Bytes chunk, std::size_t index) {
    return AV_RB32(&chunk[4 * index]) / 1e5;
  };
  if (find_segment(file, "sRGB") || gamma.size() != 4 || number(gamma, 0) < 0.01) return {};
  Gamut gamut = gamut_numbered(AVCOL_PRI_BT709);
  const cmsCIExyY usual_green = gamut.primaries.Green;
  if (points.size() == 32) {
    const auto point = [&](std::size_t index) {
      return cmsCIExyY{number(points, 2 * index), number(points, 2 * index + 1), 1};
    };
    gamut = {point(0), {point(1), point(2), point(3)}};
  }
  // Most programs write sRGB so.
  const bool is_usual_gamma = std::abs(number(gamma, 0) - 1 / 2.2) < 0.01;
  const cmsCIExyY& green = gamut.primaries.Green;
  if (is_usual_gamma && std::hypot(green.x - usual_green.x, green.y - usual_green.y) < 0.01) {
    return {};
  }
  return {make_icc(gamut, CmsCurve(cmsBuildGamma(nullptr, 1 / number(gamma, 0))))};
}

CmsTransform transform_to_srgb(const CmsProfile& from, cmsUInt32Number layout) {
  const CmsProfile srgb(cmsCreate_sRGBProfile(), cmsCloseProfile);
  return {cmsCreateTransform(from.get(), layout, srgb.get(), layout, INTENT_PERCEPTUAL,
                             cmsFLAGS_COPY_ALPHA),
          cmsDeleteTransform};
}

bool is_like_srgb(const CmsProfile& profile) {
  constexpr std::array<std::uint8_t, 15> kProbes = {200, 60,  60,  60,  200, 60, 60, 60,
                                                    200, 128, 128, 128, 40,  40, 40};
  auto shown = kProbes;
  if (const CmsTransform transform = transform_to_srgb(profile, TYPE_RGB_8)) {
    cmsDoTransform(transform.get(), kProbes.data(), shown.data(), kProbes.size() / 3);
  }
  return std::ranges::equal(kProbes, shown, [](int a, int b) { return std::abs(a - b) <= 1; });
}

}  // namespace

Profile profile_of(Bytes file, Bytes embedded) {
  if (const auto codes = find_segment(file, "cICP"); codes && codes->size() == 4) {
    return profile_numbered((*codes)[0], (*codes)[1]);
  }
  if (!embedded.empty()) return {{embedded.begin(), embedded.end()}};
  if (const auto codes = HeifProperties(file).colour_codes())
    return profile_numbered(codes->first, codes->second);
  return kind_of(file) == Kind::Png ? profile_of_chunks(file) : Profile();
}

void attach_profile(AVFrame& picture, Bytes icc) {
  const CmsProfile profile = open_profile(icc);
  const auto space = is_rgb(av::pixel_format(picture)) ? cmsSigRgbData : cmsSigGrayData;
  if (!profile || cmsGetColorSpace(profile.get()) != space) return;
  av::add_if_absent(picture, AV_FRAME_DATA_ICC_PROFILE, icc);
}

Bytes attached_profile(const AVFrame& picture) {
  const AVFrameSideData* icc = av_frame_get_side_data(&picture, AV_FRAME_DATA_ICC_PROFILE);
  return icc == nullptr ? Bytes() : Bytes(icc->data, icc->size);
}

av::Picture in_srgb(const AVFrame& picture) {
  const AVPixelFormat format = av::pixel_format(picture);
  const bool deep = av_pix_fmt_desc_get(format)->comp[0].depth > 8;
  const cmsUInt32Number layout =
      has_alpha(format) ? (deep ? TYPE_RGBA_16 : TYPE_RGBA_8) : (deep ? TYPE_RGB_16 : TYPE_RGB_8);
  const CmsProfile profile = open_profile(is_rgb(format) ? attached_profile(picture) : Bytes());
  const CmsTransform transform = profile && !is_like_srgb(profile)
                                     ? transform_to_srgb(profile, layout)
                                     : CmsTransform(nullptr, cmsDeleteTransform);
  if (!transform) return av::Picture(av::allocated(av_frame_clone(&picture)));
  av::Picture shown = av::make_picture(format, picture.width, picture.height);
  shown->color_range = picture.color_range;
  shown->colorspace = picture.colorspace;
  cmsDoTransformLineStride(transform.get(), picture.data[0], shown->data[0], picture.width,
                           picture.height, picture.linesize[0], shown->linesize[0], 0, 0);
  return shown;
}

}  // namespace faceveil::image
