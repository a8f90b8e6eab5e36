// Which encoder the user's options mean, and how to tell it their quality.
#pragma once

#include "faceveil/video.hpp"
#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::av {

bool is_x264(const AVCodec& encoder);
bool is_nvenc(const AVCodec& encoder);
bool holds_captions(const AVCodec& encoder);

// These throw UsageError for options that no input could satisfy.
void check_encoding(const EncoderOptions& options, const AVOutputFormat& container);
const AVCodec& find_encoder(const EncoderOptions& options, const AVOutputFormat& container,
                            bool rgb);

// Adds quality, speed and delay to a context that has its size, rate and threads.
void configure(AVCodecContext& codec, Options& settings, const EncoderOptions& options,
               bool low_delay);

}  // namespace faceveil::av
