// Warns a run's observer, if it listens.
#pragma once

#include <string>

#include "faceveil/video.hpp"

namespace faceveil {

inline void warn(const Observer& observer, const std::string& text) {
  if (observer.warn) observer.warn(text);
}

}  // namespace faceveil
