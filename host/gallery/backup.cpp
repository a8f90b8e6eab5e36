// A copy is made in a folder of its own, is checked there, and only then gets its name.
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

#include "host/base/pending_file.hpp"
#include "host/gallery/idface/block_table.hpp"
#include "host/gallery/requests.hpp"
#include "host/gallery/store/gallery_file.hpp"

namespace faceveil {
namespace host {
namespace {

class DraftFolder {
 public:
  explicit DraftFolder(const std::filesystem::path& output)
      : path_(folder_of(output) / ".faceveil-XXXXXX") {
    if (mkdtemp(path_.data()) != nullptr) return;
    throw write_error(output);
  }
  DraftFolder(const DraftFolder&) = delete;
  DraftFolder& operator=(const DraftFolder&) = delete;
  ~DraftFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::filesystem::path gallery() const { return path_ + "/gallery"; }

 private:
  std::string path_;
};

// Only the live blocks, so that the copy has nothing that a crash kept from being erased.
void copy_columns(Database& database, std::size_t dim, const std::filesystem::path& from,
                  const std::filesystem::path& to) {
  const BlockState state = read_state(database);
  const BlockRows rows = read_blocks(database, state, dim);
  ColumnFile copy(to, state.mark, state.changes, dim, ColumnFile::Mode::Create);
  if (rows.empty()) return;
  const ColumnFile original(from, state.mark, state.changes, dim, ColumnFile::Mode::Read);
  std::vector<ColumnFile::Ciphertext> block(dim);
  for (const auto& [number, row] : rows) {
    original.read(row.place, block);
    copy.write(row.place, block);
  }
}

}  // namespace
}  // namespace host

GallerySize backup_gallery(Engine& engine, const std::filesystem::path& path,
                           const std::filesystem::path& output, bool overwrite,
                           const GalleryProgress& progress) {
  using namespace host;
  GalleryFile file(path);
  const bool has_columns = file.settings().key.scheme() == GalleryScheme::IdFace;
  const std::filesystem::path output_columns = output.string() + kColumnsSuffix;
  const std::vector<std::filesystem::path> own = {path, columns_path(path), attempts_path(path)};
  check_replaceable(output, overwrite, own);
  if (has_columns) check_replaceable(output_columns, overwrite, own);

  report(progress, 0, 2);
  make_folders(folder_of(output), true);
  const DraftFolder folder(output);
  const std::filesystem::path draft = folder.gallery();
  PendingFile(draft, kPrivateMode).place(false);
  file.transact(Access::Read, [&](Database& database) {
    database.copy_to(draft, output.string());
    if (!has_columns) return;
    copy_columns(database, file.settings().encoding.dim(), columns_path(path), columns_path(draft));
  });
  report(progress, 1, 2);
  const auto refuse = [&] {
    return Refused(
        fmt::format("{} is damaged, so no backup was written; 'faceveil-match check' "
                    "says where",
                    path.string()));
  };
  GalleryCheck found;
  try {
    found = check_gallery(engine, draft);
  } catch (const Refused&) {
    throw refuse();
  }
  if (!found.damaged.empty()) throw refuse();
  report(progress, 2, 2);

  std::optional<PendingFile> columns;
  if (has_columns) columns.emplace(output_columns, columns_path(draft)).sync();
  PendingFile tables(output, draft);
  tables.sync();
  // SQLite would play the journal of an older file of that name into this one.
  for (const char* suffix : {"-journal", "-wal", "-shm"})
    unlink((output.string() + suffix).c_str());
  if (columns) columns->place(overwrite);
  tables.place(overwrite);
  sync_name(output);
  return found.size;
}

}  // namespace faceveil
