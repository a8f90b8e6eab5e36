// Keeps what a picture's transparency hid from being shown. The picture is on the host and in a
// sealable format. One that is opaque stays as it is; any other gets memory of its own.
#pragma once

#include "pipeline/io/ffmpeg.hpp"

namespace faceveil {

// Browsers show pictures over the one, and players show videos over the other.
enum class Backdrop { White, Black };

bool is_opaque(const AVFrame& picture);
// Whether it has alpha, and that is 0 everywhere.
bool is_invisible(const AVFrame& picture);

// Makes the picture opaque, with the colours that it shows over that backdrop.
void show_over(Backdrop backdrop, AVFrame& picture);
// The same, for a picture whose alpha means nothing.
void make_opaque(AVFrame& picture);

// Keeps of each colour of an RGB picture only as much as reaches a screen, and so looks the same.
void forget_hidden_colours(AVFrame& picture);

}  // namespace faceveil
