// The trials that need OpenCV and FFmpeg. Both throw Error if a result is wrong.
#pragma once

#include "apps/bench/haar_scene.hpp"
#include "apps/bench/timing.hpp"

namespace faceveil::bench {

// cv::CascadeClassifier on the scene's frame, where it must find the `expected` faces.
Trial opencv_cascade(const HaarScene& scene, const std::vector<host::haar::Group>& expected,
                     int threads);

// The clip, enlarged to 1920×1080 and held in memory, through detection, tracking and sealing.
Trial sealed_stream(Engine& engine, const std::filesystem::path& clip);

// encrypt_video on the sample at 1920×1080, from file to file.
Measurement run_whole_video(Engine& engine, const Settings& settings);

}  // namespace faceveil::bench
