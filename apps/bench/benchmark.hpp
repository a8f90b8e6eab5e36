// What a benchmark case is given, and what it reports.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "faceveil/engine.hpp"
#include "faceveil/error.hpp"
#include "kernels/yunet/network.hpp"

namespace faceveil::bench {

// The work in flight at once.
struct Shape {
  int face = 190;  // pixels a side
  int faces = 8;   // in a frame, which is one submission
  int batch = 4;   // frames submitted before the first is waited for
  bool operator==(const Shape&) const = default;
};

struct Settings {
  Shape shape;
  int templates = 0;           // in a batch; 0 suits the back end
  int identities = 1'000'000;  // in the gallery of the identify cases
  double seconds = 0.5;        // to spend on each figure
  std::filesystem::path data;  // the files of the detect and stream cases
};

// Seconds per item.
struct Timing {
  double median = 0;
  double spread = 0;  // the interquartile range, as a share of the median
  std::size_t samples = 0;

  // Something else was using the machine.
  bool is_noisy() const { return spread > 0.1; }
};

struct Measurement {
  Timing time;                          // from host memory to host memory
  std::optional<std::string> hardware;  // if it is not all that the engine has

  // Other code, timed by turns with ours on one thread.
  struct Peer {
    std::string name;
    double seconds;
  };
  std::optional<Peer> peer;

  // Of a case with several, which may overlap.
  struct Stage {
    std::string name, place;
    double seconds;
  };
  std::vector<Stage> stages;

  // On a GPU only.
  std::optional<double> kernel_seconds;
  std::optional<double> latency_seconds;  // one item alone, copies included
  std::optional<double> copy_share;       // the busier direction's bytes a second, over its best
};

// Seconds per item in a paper, which this program does not measure.
struct Published {
  std::optional<double> gpu_seconds;
  double cpu_seconds;
  std::string_view source;
};

struct Case {
  std::string name;
  std::string item;
  bool has_shape = false;
  bool is_cpu_only = false;            // whatever the back end
  std::optional<Published> published;  // with a shape, for a face of the default size
  std::size_t memory_bytes = 0;        // if it needs much
  // Throws Error if a result is wrong.
  std::function<Measurement(Engine&, const Settings&)> run;
  std::string lack;  // what it needs and this machine lacks, if anything
};

inline void require_right(bool right) {
  if (!right) throw Error("the results differ from those on plain templates");
}

std::vector<Case> newhope_cases();
Case mlkem_case();
std::vector<Case> template_cases();
std::vector<Case> idface_cases(std::size_t identities);
std::vector<Case> search_cases();
// detect/haar and detect/yunet, and in a build with video detect/opencv and stream/1080p.
std::vector<Case> detection_cases();
// video/1080p-raw, and in a build with video, video/1080p.
std::vector<Case> video_cases();

// A benchmark downloads nothing, and a pass takes as long whatever the weights are.
kernels::yunet::Network default_network();

struct Row {
  std::string name;
  Backend backend;
  std::string hardware;
  int threads;
  std::optional<Shape> shape;
  Measurement measured;
  std::optional<double> speedup;  // of a GPU over the CPU, or of all threads over one
  std::optional<Published> published;
};

}  // namespace faceveil::bench
