// The words by which a table says what its columns and rows are: in lower case, likeliest first.
#pragma once

#include <string_view>

namespace faceveil::host {

// Beside a column of labels, "id" is that of the photo.
inline constexpr std::string_view kIdHeadings[] = {
    "id", "ids", "label", "labels", "identity", "subject", "person", "name", "names"};
inline constexpr std::string_view kLabelHeadings[] = {
    "label", "labels", "identity", "subject", "person", "id", "ids", "name", "names"};

inline constexpr std::string_view kFileHeadings[] = {"file",      "path",  "filename", "file name",
                                                     "file_name", "photo", "image"};

inline constexpr std::string_view kVectorHeadings[] = {
    "embedding", "embeddings", "vector",  "vectors",       "encoding",
    "encodings", "features",   "feature", "descriptor",    "descriptors",
    "template",  "templates",  "emb",     "face_embedding"};

inline constexpr std::string_view kRowNumberHeadings[] = {"", "row", "index", "unnamed: 0"};

// What a spreadsheet calls the row that sums up the others.
inline constexpr std::string_view kTotalLabels[] = {"total",    "totals",  "total:", "grand total",
                                                    "subtotal", "average", "mean"};

}  // namespace faceveil::host
