// Encodings and thresholds in words.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "faceveil/gallery.hpp"

namespace faceveil::match {

std::string_view name(Threshold::Origin origin);

std::string describe(const GallerySize& size);
std::string describe(const Encoding& encoding);
std::string describe(const FalseMatchCurve& curve);
// What it is, and how far it can be trusted.
std::string describe(const std::optional<Threshold>& threshold, const Encoding& encoding);

}  // namespace faceveil::match
