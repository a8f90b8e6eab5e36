// Follows the chain from one segment into the next.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "faceveil/evidence.hpp"
#include "pipeline/sign/samples.hpp"

namespace faceveil {
namespace {

const SeriesPlace& place_of(const SignedFile* file) { return file->authenticity.place.value(); }

std::string missing_segments(std::uint32_t first, std::uint32_t end) {
  if (end - first == 1) return fmt::format("segment {} is missing", first);
  return fmt::format("segments {} to {} are missing", first, end - 1);
}

// `names` are those under which all the files were written.
std::vector<std::string> faults_of(const Series& series,
                                   const std::map<std::uint64_t, const SignedFile*>& names,
                                   bool has_unsigned_file) {
  const std::vector<const SignedFile*>& files = series.files;
  std::vector<std::string> faults;
  const SignedFile* before = nullptr;
  for (const SignedFile* file : files) {
    const SeriesPlace& own = place_of(file);
    const std::string name = file->path.string();
    const std::uint32_t due = before == nullptr ? series.expired : place_of(before).segment + 1;
    if (own.segment > due) {
      faults.push_back(
          fmt::format("{} from its run, before {}", missing_segments(due, own.segment), name));
    } else if (before != nullptr && own.segment < due) {
      faults.push_back(fmt::format("{} is the same segment as {}", name, before->path.string()));
    } else if (before != nullptr && (!own.follows || own.follows != place_of(before).ends_with)) {
      faults.push_back(
          fmt::format("{} does not follow on from {}: something is missing between them", name,
                      before->path.string()));
    }
    const auto owner = names.find(std::bit_cast<std::uint64_t>(digest_of_name(file->path)));
    if (owner != names.end() && owner->first != own.name) {
      faults.push_back(fmt::format("{} is segment {}, and has the name that {} was written under",
                                   name, own.segment, owner->second->path.string()));
    }
    before = file;
  }
  // A crash may have left the next with no signature yet.
  const SeriesPlace& last = place_of(files.back());
  if (last.ends_with && !last.is_last && !has_unsigned_file) {
    faults.push_back(fmt::format("{}, after {}, and so is any later one",
                                 missing_segments(last.segment + 1, last.segment + 2),
                                 files.back()->path.string()));
  }
  return faults;
}

}  // namespace

std::vector<Series> check_series(const std::vector<SignedFile>& files) {
  std::map<std::pair<std::string, std::string>, Series> by_id;
  std::map<std::uint64_t, const SignedFile*> names;
  std::set<std::filesystem::path> expiring;  // folders
  bool has_unsigned_file = false;
  for (const SignedFile& file : files) {
    const Authenticity& found = file.authenticity;
    has_unsigned_file |= found.signer.fingerprint.empty();
    // A run of one file is no series, and may be there twice.
    if (!found.place || found.place->name == 0) continue;
    by_id[{found.signer.fingerprint, found.place->series}].files.push_back(&file);
    names.emplace(found.place->name, &file);
    if (found.place->expires) expiring.insert(file.path.parent_path());
  }
  std::vector<Series> all;
  for (auto& [id, series] : by_id) {
    std::ranges::stable_sort(series.files, {},
                             [](const SignedFile* file) { return place_of(file).segment; });
    for (const SignedFile* file : series.files) {
      if (std::bit_cast<std::uint64_t>(digest_of_name(file->path)) != place_of(file).name)
        series.renamed.push_back(file->path);
    }
    all.push_back(std::move(series));
  }
  const auto start_of = [](const Series& series) {
    const SignedFile& first = *series.files.front();
    return std::pair(first.path.parent_path(), first.authenticity.from);
  };
  std::ranges::stable_sort(all, {}, start_of);
  std::map<std::filesystem::path, WallTime> covered;  // by folder
  for (Series& series : all) {
    const auto [folder, from] = start_of(series);
    const auto [before, is_oldest] = covered.try_emplace(folder, from);
    // Retention deletes from the oldest on, so a later run must have its start.
    if (is_oldest && expiring.contains(folder))
      series.expired = place_of(series.files.front()).segment;
    series.faults = faults_of(series, names, has_unsigned_file);
    series.outage_seconds =
        std::max(std::chrono::duration<double>(from - before->second).count(), 0.0);
    for (const SignedFile* file : series.files)
      before->second = std::max(before->second, file->authenticity.until);
  }
  return all;
}

}  // namespace faceveil
