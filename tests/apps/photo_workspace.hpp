#pragma once

#include <fmt/format.h>

#include "tests/apps/detection_workspace.hpp"

namespace faceveil::test {

// It starts with scene.png, a test picture of 96x64.
class Photos : public Detection {
 protected:
  static constexpr char kZone[] = "8,8,24,16";

  Photos() { ffmpeg("-f lavfi -i testsrc2=96x64 -frames:v 1 -pix_fmt rgb24 scene.png"); }

  // Returns the standard output, and throws on failure.
  std::string sh(const std::string& script) const {
    const Outcome outcome = shell("trap - EXIT; set -e\n" + script);
    if (outcome.status != 0) throw std::runtime_error(script + "\n" + outcome.err);
    return outcome.out;
  }

  // Hides kZone, with no detector.
  Outcome conceal(const std::string& arguments) const {
    return faceveil(
        fmt::format("encrypt -f -r m.pub --detector none --conceal {} {}", kZone, arguments));
  }

  std::string bytes(const std::string& file) const { return read_file(path(file)); }

  // The RGB values of a rectangle, "x y w h", as a viewer with colour management shows them.
  std::string shown(const std::string& file, const std::string& rect = "0 32 64 32") const {
    return sh(
        fmt::format("vips autorot {} a.v; vips colourspace a.v b.v srgb\n"
                    "vips icc_transform b.v c.v srgb --embedded --input-profile srgb\n"
                    "vips extract_band c.v d.v 0 --n 3; vips crop d.v e.v {}; vips rawsave e.v "
                    "e.raw; cat e.raw",
                    file, rect));
  }

  bool is_black(const std::string& file, const std::string& rect = "10 10 20 12") const {
    const std::string pixels = shown(file, rect);
    return psnr(pixels, std::string(pixels.size(), 0)) > 26;
  }

  // One tag a line.
  std::string exiftool(const std::string& arguments) const {
    return sh("exiftool -a -ee -s -s " + arguments);
  }
};

}  // namespace faceveil::test
