// So that they can be erased for real, templates never move: their table only grows at its end, and
// a removed one is overwritten where it lies.
#include <fmt/format.h>

#include <algorithm>

#include "faceveil/gallery_store.hpp"
#include "host/gallery/calibration/thinned.hpp"
#include "host/gallery/idface/block_table.hpp"
#include "host/gallery/store/gallery_file.hpp"

namespace faceveil {
namespace {

using host::Access;
using host::canonical_ids;
using host::Checksum;
using host::Database;
using host::Statement;
using Bytes = std::span<const std::uint8_t>;

constexpr std::size_t kBatchBytes = 8 << 20;

std::size_t batch_of(std::size_t ciphertext_bytes) {
  return std::max<std::size_t>(kBatchBytes / ciphertext_bytes, 1);
}

std::vector<std::uint8_t> make_record(std::string_view id, Bytes ciphertext) {
  const Checksum sum = host::checksum(id, ciphertext);
  std::vector<std::uint8_t> record(ciphertext.size() + sum.size());
  std::ranges::copy(sum, std::ranges::copy(ciphertext, record.begin()).out);
  return record;
}

void append_ciphertext(const Database& database, std::string_view id, Bytes record,
                       std::size_t bytes, std::vector<std::uint8_t>& out) {
  if (record.size() != bytes + sizeof(Checksum) ||
      !std::ranges::equal(record.subspan(bytes), host::checksum(id, record.first(bytes)))) {
    database.damaged(fmt::format("a template of {:?} fails its checksum", id));
  }
  out.insert(out.end(), record.begin(), record.begin() + bytes);
}

// Steps through all the templates, in the order of their slots.
struct Cursor {
  bool advance(Database& database, std::size_t most, std::size_t bytes) {
    const std::int64_t after = slots.empty() ? 0 : slots.back();
    slots.clear();
    ids.clear();
    ciphertexts.clear();
    Statement rows(database,
                   "SELECT slot, id, record FROM entries LEFT JOIN templates USING (slot) "
                   "WHERE slot > ? ORDER BY slot");
    for (rows.with(after); slots.size() < most && rows.step();) {
      slots.push_back(rows.integer(0));
      append_ciphertext(database, ids.emplace_back(rows.text(1)), rows.blob(2), bytes, ciphertexts);
    }
    // No checksum misses a row that is gone, but the other tables do.
    Statement expected(database,
                       "SELECT (SELECT count(*) FROM templates WHERE slot > ?1 AND slot <= ?2) - "
                       "(SELECT count(*) FROM free_slots WHERE slot > ?1 AND slot <= ?2)");
    expected.with(after, slots.size() == most ? slots.back() : INT64_MAX).step();
    if (expected.integer(0) != std::ssize(slots)) database.damaged("a template has lost its id");
    return !slots.empty();
  }

  std::vector<std::int64_t> slots;
  std::vector<std::string> ids;
  std::vector<std::uint8_t> ciphertexts;
};

// Puts templates into free slots, and then at the end.
class Inserter {
 public:
  explicit Inserter(Database& database)
      : database_(database),
        take_free_(database,
                   "DELETE FROM free_slots WHERE slot = (SELECT min(slot) FROM free_slots) "
                   "RETURNING slot"),
        append_(database, "INSERT INTO templates VALUES (?, ?)"),
        enter_(database, "INSERT INTO entries VALUES (?, ?)"),
        last_(database.integer("SELECT max(slot) FROM templates")) {}

  void insert(std::string_view id, Bytes ciphertext) {
    const std::vector<std::uint8_t> record = make_record(id, ciphertext);
    may_have_free_ = may_have_free_ && take_free_.with().step();
    const std::int64_t slot = may_have_free_ ? take_free_.integer(0) : ++last_;
    if (may_have_free_) {
      take_free_.step();
      database_.overwrite("templates", "record", slot, record);
    } else {
      append_.with(slot, record).step();
    }
    enter_.with(slot, id).step();
  }

 private:
  Database& database_;
  Statement take_free_, append_, enter_;
  std::int64_t last_;
  bool may_have_free_ = true;
};

}  // namespace

class GalleryStore::Impl : public host::GalleryFile {
 public:
  using GalleryFile::GalleryFile;

  // Throws UsageError for idface.
  std::size_t template_bytes() const { return settings().format().encrypted_bytes(); }
};

GalleryStore::GalleryStore(const std::filesystem::path& path)
    : impl_(std::make_unique<Impl>(path)) {}

GalleryStore::~GalleryStore() = default;

const GallerySettings& GalleryStore::settings() const { return impl_->settings(); }

std::shared_ptr<const GallerySettings> GalleryStore::current_settings() const {
  return impl_->current_settings();
}

GallerySize GalleryStore::size() const {
  GallerySize size;
  impl_->transact(Access::Read, [&](Database& database) {
    if (settings().key.scheme() == GalleryScheme::IdFace) {
      size = host::read_state(database).size;
      return;
    }
    size.ids = database.integer("SELECT count(*) FROM (SELECT DISTINCT id FROM entries)");
    size.templates = database.integer("SELECT count(*) FROM entries");
  });
  return size;
}

std::vector<Enrolled> GalleryStore::list() const { return impl_->list(); }

std::vector<std::string> GalleryStore::sample_ids(std::size_t most) const {
  std::vector<std::string> ids;
  impl_->transact(Access::Read, [&](Database& database) {
    // Under idface that is one block or two, and so little to read.
    Statement rows(database,
                   "SELECT DISTINCT id FROM (SELECT id FROM entries ORDER BY slot LIMIT 2048)");
    while (rows.step()) ids.emplace_back(rows.text(0));
  });
  return host::thinned(ids, most);
}

void GalleryStore::add(std::span<const std::string> ids, Bytes ciphertexts) {
  const std::size_t bytes = impl_->template_bytes();
  if (ciphertexts.size() != ids.size() * bytes) {
    throw Error(fmt::format("{} templates take {} bytes each, but {} bytes were given", ids.size(),
                            bytes, ciphertexts.size()));
  }
  add(ids, [&](std::size_t first, std::span<std::uint8_t> out) {
    std::ranges::copy(ciphertexts.subspan(first * bytes, out.size()), out.begin());
  });
}

void GalleryStore::add(std::span<const std::string> ids, const Source& source) {
  const std::vector<std::string> names = canonical_ids(ids, IdUse::New);
  const std::size_t bytes = impl_->template_bytes(), batch = batch_of(bytes);
  impl_->transact(Access::Write, [&](Database& database) {
    Inserter inserter(database);
    std::vector<std::uint8_t> ciphertexts;
    for (std::size_t first = 0; first < names.size(); first += batch) {
      const std::size_t count = std::min(batch, names.size() - first);
      ciphertexts.resize(count * bytes);
      source(first, ciphertexts);
      for (std::size_t index = 0; index < count; ++index) {
        inserter.insert(names[first + index], Bytes(ciphertexts).subspan(index * bytes, bytes));
      }
    }
  });
}

GalleryStore::Fetched GalleryStore::fetch(std::span<const std::string> ids) const {
  const std::vector<std::string> names = canonical_ids(ids, IdUse::Lookup);
  const std::size_t bytes = impl_->template_bytes();
  Fetched fetched;
  fetched.ciphertexts.reserve(names.size() * bytes);
  impl_->transact(Access::Read, [&](Database& database) {
    Statement rows(database,
                   "SELECT record FROM entries LEFT JOIN templates USING (slot) WHERE id = ?");
    for (const std::string& id : names) {
      std::uint32_t& count = fetched.counts.emplace_back(0);
      for (rows.with(id); rows.step(); ++count) {
        append_ciphertext(database, id, rows.blob(0), bytes, fetched.ciphertexts);
      }
    }
  });
  return fetched;
}

void GalleryStore::scan(std::size_t batch, const Visitor& visit) const {
  if (batch == 0) throw UsageError("a batch must hold at least one template");
  for (Cursor cursor;;) {
    impl_->transact(Access::Read, [&](Database& database) {
      cursor.advance(database, batch, impl_->template_bytes());
    });
    if (cursor.ids.empty()) return;
    visit(cursor.ids, cursor.ciphertexts);
  }
}

std::uint64_t GalleryStore::remove(std::span<const std::string> ids) {
  const std::vector<std::string> names = impl_->with_twins(ids);
  const std::size_t record_bytes = impl_->template_bytes() + sizeof(Checksum);
  std::vector<std::int64_t> slots;
  impl_->transact(Access::Write, [&](Database& database) {
    slots = host::erase_entries(database, names).slots;
    Statement release(database, "INSERT INTO free_slots VALUES (?)");
    Statement discard(database, "DELETE FROM templates WHERE slot = ?");
    Statement measure(database, "SELECT length(record) FROM templates WHERE slot = ?");
    for (std::int64_t slot : slots) {
      // A person can be erased even if a record is missing or has the wrong size.
      if (!measure.with(slot).step()) continue;
      const std::vector<std::uint8_t> zeros(measure.integer(0));
      measure.step();
      database.overwrite("templates", "record", slot, zeros);
      (zeros.size() == record_bytes ? release : discard).with(slot).step();
    }
  });
  return slots.size();
}

void GalleryStore::unlock(std::span<const std::string> ids, std::span<const std::string> clients) {
  impl_->unlock(ids, clients);
}

void GalleryStore::set_thresholds(const Thresholds& thresholds) {
  impl_->transact(Access::Write, [&](Database& database) {
    GallerySettings next = host::read_settings(database, impl_->name());
    next.thresholds = thresholds;
    host::write_settings(database, next);
  });
}

void GalleryStore::set_model(const FaceModel& model) {
  impl_->transact(Access::Write, [&](Database& database) {
    GallerySettings next = host::read_settings(database, impl_->name());
    if (next.model && next.model != model) {
      throw Error(fmt::format("{} was made with the model {:?}", impl_->name(), next.model->name));
    }
    next.model = model;
    host::write_settings(database, next);
  });
}

void GalleryStore::replace_key(const GalleryPublicKey& key, const Converter& convert) {
  impl_->transact(Access::Write, [&](Database& database) {
    GallerySettings next = host::read_settings(database, impl_->name());
    next.key = key;
    const std::size_t old_bytes = impl_->template_bytes(), bytes = next.format().encrypted_bytes();
    database.execute("CREATE TABLE rekeyed (slot INTEGER PRIMARY KEY, record BLOB NOT NULL)");
    Statement append(database, "INSERT INTO rekeyed VALUES (?, ?)");
    std::vector<std::uint8_t> converted;
    for (Cursor cursor; cursor.advance(database, batch_of(old_bytes), old_bytes);) {
      converted.resize(cursor.ids.size() * bytes);
      convert(cursor.ciphertexts, converted);
      for (std::size_t index = 0; index < cursor.ids.size(); ++index) {
        const Bytes ciphertext = Bytes(converted).subspan(index * bytes, bytes);
        append.with(cursor.slots[index], make_record(cursor.ids[index], ciphertext)).step();
      }
    }
    database.execute(
        "DROP TABLE templates; ALTER TABLE rekeyed RENAME TO templates; DELETE FROM free_slots");
    host::write_settings(database, next);
  });
}

}  // namespace faceveil
