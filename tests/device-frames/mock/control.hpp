// How a test sets up the mock of libcuda, libnvcuvid and libnvidia-encode, and what it can ask.
#pragma once

#include <cstdint>

namespace faceveil::mock {

struct Config {
  bool has_nvdec = true;
  bool decodes_hevc = true;
  int widest_decoded = 4096;
  bool reports_damage = true;
  // From this many pictures on, counted over all decoders, each comes with wrong pixels.
  int decodes_rightly = INT32_MAX;

  int sessions = 3;  // of NVENC at one time; an H100 has none
  int b_frames = 3;  // of NVENC's presets
  // NVENC codes the picture before the one that it was given.
  bool encodes_stale_pictures = false;
  // It fails at this picture, counted over all sessions from 1.
  int encoder_fails_at = 0;
};

struct Counters {
  int decoded = 0, encoded = 0, b_frames = 0, captions = 0;
  int copies = 0;          // by FFmpeg, all of which fail
  int own_contexts = 0;    // that FFmpeg has asked for, beside the runtime's
  int most_mapped = 0;     // of one decoder's surfaces, at one time
  int on_null_stream = 0;  // pictures decoded or encoded there
  int live_decoders = 0, live_sessions = 0;
};

// It starts with the defaults, and with FACEVEIL_MOCK_SESSIONS if that is set.
void reset(const Config& config = {});
Counters counters();

}  // namespace faceveil::mock
