#include "pipeline/live/playlist.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "faceveil/error.hpp"
#include "host/base/pending_file.hpp"

namespace faceveil::av {
namespace {

// A segment outlasts its mention by the length of the playlist.
constexpr std::size_t kListedSegments = 4, kKeptSegments = 9;
constexpr std::string_view kPlaylistTitle = "#EXTM3U\n# faceveil\n";

bool is_part_of(const std::filesystem::path& file, const std::string& stem) {
  const std::string name = file.stem();
  return (file.extension() == ".m4s" || file.extension() == ".mp4") &&
         name.starts_with(stem + "-hls") &&
         name.find_first_not_of("0123456789", stem.size() + 4) == std::string::npos;
}

}  // namespace

void check_playlist_name(const std::filesystem::path& path) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  if (path.empty()) return;
  if (path.extension() != ".m3u8" || !std::ranges::all_of(path.stem().native(), is_plain) ||
      path.native().find("://") != std::string::npos) {
    throw UsageError("`hls` takes a file such as www/live.m3u8, named in letters, digits, - and _");
  }
}

Playlist::Playlist(const std::filesystem::path& path, bool overwrite)
    : folder_(host::folder_of(path)), stem_(path.stem()) {
  make_folders(*folder_, false);
  lock_.emplace(path);
  const bool is_ours = is_taken(path) && read_input(path).starts_with(kPlaylistTitle);
  check_replaceable(path, overwrite || is_ours, {});
  if (!is_ours) return;
  drop(path.filename());
  for (const auto& entry : std::filesystem::directory_iterator(*folder_)) {
    if (is_part_of(entry.path(), stem_)) drop(entry.path().filename());
  }
}

std::string Playlist::name_of(std::uint64_t number, std::string_view extension) const {
  return fmt::format("{}-hls{}.{}", stem_, number, extension);
}

void Playlist::store(const std::string& name, std::string contents) {
  if (!folder_) {
    files_[name] = std::move(contents);
    return;
  }
  host::PendingFile pending(*folder_ / name, host::kUsualMode);
  pending.write(contents);
  pending.place(true);
}

void Playlist::drop(const std::string& name) {
  std::error_code gone;
  if (folder_) std::filesystem::remove(*folder_ / name, gone);
  files_.erase(name);
}

void Playlist::begin(std::string header) {
  const std::lock_guard lock(mutex_);
  header_ = std::move(header);
}

void Playlist::add(std::string segment, double seconds) {
  const std::lock_guard lock(mutex_);
  Entry entry = entries_.empty() ? Entry() : entries_.back();
  entry.number = next_;
  entry.seconds = seconds;
  if (!header_.empty()) {
    entry.header = next_;
    entry.discontinuities += entries_.empty() ? 0 : 1;
    store(name_of(next_, "mp4"), std::exchange(header_, {}));
  }
  store(name_of(next_, "m4s"), std::move(segment));
  ++next_;
  entries_.push_back(entry);
  target_seconds_ = std::max(target_seconds_, std::lround(seconds));
  if (entries_.size() > kKeptSegments) {
    const Entry oldest = entries_.front();
    entries_.pop_front();
    drop(name_of(oldest.number, "m4s"));
    if (oldest.header != entries_.front().header) drop(name_of(oldest.header, "mp4"));
  }
  write_list(false);
}

void Playlist::end() {
  const std::lock_guard lock(mutex_);
  if (!entries_.empty()) write_list(true);
}

void Playlist::write_list(bool ended) {
  const std::size_t first = entries_.size() - std::min(entries_.size(), kListedSegments);
  std::string text = fmt::format(
      "{}#EXT-X-VERSION:7\n#EXT-X-INDEPENDENT-SEGMENTS\n#EXT-X-TARGETDURATION:{}\n"
      "#EXT-X-MEDIA-SEQUENCE:{}\n#EXT-X-DISCONTINUITY-SEQUENCE:{}\n",
      kPlaylistTitle, target_seconds_, entries_[first].number, entries_[first].discontinuities);
  for (std::size_t at = first; at < entries_.size(); ++at) {
    const Entry& entry = entries_[at];
    const bool breaks = at > first && entry.header == entry.number;
    if (breaks) text += "#EXT-X-DISCONTINUITY\n";
    if (breaks || at == first)
      text += fmt::format("#EXT-X-MAP:URI=\"{}\"\n", name_of(entry.header, "mp4"));
    text += fmt::format("#EXTINF:{:.3f},\n{}\n", entry.seconds, name_of(entry.number, "m4s"));
  }
  store(stem_ + ".m3u8", ended ? text + "#EXT-X-ENDLIST\n" : text);
}

std::optional<std::string> Playlist::file(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = files_.find(name);
  return found == files_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace faceveil::av
