// The conversion may be slow, or wait for a key server. So it holds no lock, and its results wait
// in a file with no name. One transaction then writes them, and converts what was enrolled since.
#include "host/gallery/store/rotation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/base/pending_file.hpp"
#include "host/gallery/comparisons.hpp"
#include "host/gallery/store/records.hpp"

namespace faceveil::host {
namespace {

// New ciphertexts, in the order of their slots.
class Staged {
 public:
  Staged(const std::filesystem::path& gallery, std::size_t bytes)
      : file_(weakly_canonical(absolute(gallery)), kPrivateMode), bytes_(bytes) {}

  void add(const RecordCursor& old, std::span<const std::uint8_t> converted) {
    for (std::size_t i = 0; i < old.slots.size(); ++i) {
      sources_.emplace_back(old.slots[i], checksum({}, old.ciphertext(i)));
    }
    file_.write(as_text(converted));
  }

  // False unless its slot still has what was converted.
  bool take(std::int64_t slot, std::span<const std::uint8_t> old, std::span<std::uint8_t> out) {
    const Source wanted(slot, checksum({}, old));
    const auto found = std::ranges::lower_bound(sources_, wanted);
    if (found == sources_.end() || *found != wanted) return false;
    if (!reader_.is_open()) reader_ = open_input(file_.working_path());
    reader_.seekg((found - sources_.begin()) * static_cast<std::streamoff>(bytes_));
    if (reader_.read(reinterpret_cast<char*>(out.data()), std::ssize(out))) return true;
    throw Error(fmt::format("cannot read the new ciphertexts back: {}", last_error()));
  }

 private:
  using Source = std::pair<std::int64_t, Checksum>;

  PendingFile file_;
  std::size_t bytes_;
  std::vector<Source> sources_;
  std::ifstream reader_;
};

}  // namespace

void rotate_key(GalleryFile& file, const std::filesystem::path& path, const GalleryPublicKey& key,
                const GalleryStore::Converter& convert) {
  const TemplateFormat old_format = file.settings().format();
  const std::size_t old_bytes = old_format.encrypted_bytes(),
                    bytes = TemplateFormat(key.scheme(), old_format.bits()).encrypted_bytes();
  const Quarantine refuse = quarantine_for(file.name(), {});
  Staged staged(path, bytes);
  std::vector<std::uint8_t> converted;
  for (RecordCursor cursor(old_bytes, refuse);;) {
    file.transact(Access::Read, [&](Database& database) { cursor.advance(database); });
    if (cursor.slots.empty()) break;
    converted.resize(cursor.slots.size() * bytes);
    convert(cursor.ciphertexts, converted);
    staged.add(cursor, converted);
  }

  file.transact(Access::Write, [&](Database& database) {
    database.execute("CREATE TABLE rekeyed (slot INTEGER PRIMARY KEY, record BLOB NOT NULL)");
    Statement append(database, "INSERT INTO rekeyed VALUES (?, ?)");
    for (RecordCursor cursor(old_bytes, refuse); cursor.advance(database);) {
      converted.resize(cursor.slots.size() * bytes);
      const auto place = [&](std::size_t i) {
        return std::span(converted).subspan(i * bytes, bytes);
      };
      std::vector<std::size_t> late;
      std::vector<std::uint8_t> old;
      for (std::size_t i = 0; i < cursor.slots.size(); ++i) {
        if (staged.take(cursor.slots[i], cursor.ciphertext(i), place(i))) continue;
        late.push_back(i);
        std::ranges::copy(cursor.ciphertext(i), std::back_inserter(old));
      }
      std::vector<std::uint8_t> fresh(late.size() * bytes);
      if (!late.empty()) convert(old, fresh);
      for (std::size_t i = 0; i < late.size(); ++i) {
        std::copy_n(&fresh[i * bytes], bytes, place(late[i]).begin());
      }
      for (std::size_t i = 0; i < cursor.slots.size(); ++i) {
        append.with(cursor.slots[i], make_record(cursor.ids[i], place(i))).step();
      }
    }
    database.execute(
        "DROP TABLE templates; ALTER TABLE rekeyed RENAME TO templates; DELETE FROM free_slots");
    GallerySettings next = read_settings(database, file.name());
    next.key = key;
    write_settings(database, next);
  });
}

}  // namespace faceveil::host
