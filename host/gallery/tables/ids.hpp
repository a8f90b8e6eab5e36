// What the readers and writers of ids share.
#pragma once

#include <string>
#include <string_view>

#include "faceveil/embeddings.hpp"

namespace faceveil::host {

// The text itself if all of it can be seen, and otherwise with escapes such as \u200b.
std::string spelled_out(std::string_view text);

// A cell less the apostrophe that csv_cell put in front.
std::string_view unguarded(std::string_view cell);

}  // namespace faceveil::host
