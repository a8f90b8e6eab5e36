// What the readers and writers of ids share.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "faceveil/embeddings.hpp"

namespace faceveil::host {

// The text itself if all of it can be seen, and otherwise with escapes such as \u200b.
std::string spelled_out(std::string_view text);

// A cell less the apostrophe that csv_cell put in front.
std::string_view unguarded(std::string_view cell);

// Throws Error, naming the row, if the rows' own names and the ids from `whose` disagree.
void check_own_names(const Embeddings& rows, std::span<const std::string> ids,
                     std::string_view whose);

}  // namespace faceveil::host
