// A folder in which a test runs faceveil, and judges it with ffmpeg.
#pragma once

#include <gmock/gmock.h>

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "faceveil/regions.hpp"
#include "tests/support/files.hpp"
#include "tests/support/process.hpp"

namespace faceveil::test {

MATCHER(Succeeds, "") { return arg.status == 0; }

MATCHER_P2(ExitsWith, status, message, "") {
  return arg.status == status && arg.err.find(message) != std::string::npos;
}

// Of two strings of 8-bit samples, in dB. Throws if they differ in length.
double psnr(std::string_view one, std::string_view other);

// It starts with the NewHope pair k.key and k.pub, the ML-KEM pair m.key and m.pub, and sample.mp4.
// Arguments are split at spaces.
// The program's folder of models is models/ in it, never the user's own, and it may download none.
class Workspace : public testing::Test {
 protected:
  Workspace();

  std::filesystem::path path(std::string_view name) const { return folder_ / name; }
  std::set<std::string> files() const;

  Outcome run(std::vector<std::string> command, std::string_view arguments) const;
  Outcome faceveil(std::string_view arguments) const;
  // Runs bash, with `faceveil` on the PATH. `await COMMAND` repeats a command until it succeeds,
  // and ends the script if that takes minutes. Jobs that are left over are killed.
  Outcome shell(const std::string& script) const;
  // Both return the standard output, and throw on failure.
  std::string ffmpeg(std::string_view arguments) const;
  std::string ffprobe(std::string_view arguments) const;

  // Makes a moving test picture of 96x64 at 10 frames a second, with `arguments` as its output.
  void make_clip(int frames, std::string_view arguments) const;
  // Writes boxes.csv, with one rectangle, "x,y,w,h", in each frame.
  void write_boxes(int frames, std::string_view rect) const;
  // Encrypts with no detector, concealing what boxes.csv lists.
  Outcome encrypt_boxes(std::string_view arguments) const;
  std::vector<Region> sealed_regions(const std::string& file) const;

  // The luma samples of a rectangle, "x,y,w,h", in all upright frames.
  std::string luma(const std::string& file, std::string_view rect) const;
  // Of each upright frame, after `filter`.
  std::vector<std::string> frame_hashes(const std::string& file,
                                        const std::string& filter = "null") const;
  // In seconds from the first frame.
  std::vector<double> frame_times(const std::string& file) const;
  // The values of ffprobe's `entries` for the first video stream, joined by commas.
  std::string video_facts(const std::string& file, const std::string& entries) const;

 private:
  TempDir folder_;
};

}  // namespace faceveil::test
