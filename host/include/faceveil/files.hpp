// The files that users name: reading them, and which of them a run may replace. Every Error names
// the file and the cause.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "faceveil/error.hpp"

namespace faceveil {

// Pipes will do too.
std::ifstream open_input(const std::filesystem::path& path);
std::string read_rest(std::istream& file, const std::filesystem::path& path);
std::string read_input(const std::filesystem::path& path);

// For before the work, so that a long run is not for nothing. A key file and the run's own inputs
// may never be replaced.
void check_replaceable(const std::filesystem::path& path, bool force,
                       const std::vector<std::filesystem::path>& inputs);

// Writes a small file whole. An older one stays as it is unless all went well.
void write_output(const std::filesystem::path& path, std::string_view contents, bool overwrite);

// Whether anything has that name, be it a link that leads nowhere.
bool is_taken(const std::filesystem::path& path);

// Makes a folder and its missing parents. Private ones have mode 0700.
void make_folders(const std::filesystem::path& folder, bool is_private);

// A name beside `path`, for a file that is not yet whole.
std::filesystem::path working_name(const std::filesystem::path& path);

// errno in words.
std::string last_error();
// "cannot read PATH: " and "cannot write PATH: ", with errno in words.
Error read_error(const std::filesystem::path& path);
Error write_error(const std::filesystem::path& path);

// Editors on Windows put one at the start of UTF-8.
constexpr std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

}  // namespace faceveil
