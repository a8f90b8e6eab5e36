// So that they can be erased for real, templates never move: their table only grows at its end, and
// a removed one is overwritten where it lies.
#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "faceveil/gallery_store.hpp"
#include "host/gallery/calibration/thinned.hpp"
#include "host/gallery/idface/block_table.hpp"
#include "host/gallery/store/records.hpp"
#include "host/gallery/store/rotation.hpp"

namespace faceveil {
namespace {

using host::Access;
using host::batch_of;
using host::canonical_ids;
using host::Checksum;
using host::Database;
using host::make_record;
using host::Statement;
using Bytes = std::span<const std::uint8_t>;

// Puts templates into free slots, and then at the end.
class Inserter {
 public:
  Inserter(Database& database, std::span<const std::string> ids)
      : database_(database),
        take_free_(database,
                   "DELETE FROM free_slots WHERE slot = "
                   "(SELECT min(slot) FROM free_slots WHERE slot > ?) RETURNING slot"),
        append_(database, "INSERT INTO templates VALUES (?, ?)"),
        enter_(database, "INSERT INTO entries VALUES (?, ?)"),
        last_(database.integer("SELECT max(slot) FROM templates")),
        may_have_free_(database.integer("SELECT count(*) FROM free_slots") > 0),
        floor_(may_have_free_ ? host::last_slot_of(database, ids) : 0) {}

  void insert(std::string_view id, Bytes ciphertext) {
    const std::vector<std::uint8_t> record = make_record(id, ciphertext);
    may_have_free_ = may_have_free_ && take_free_.with(floor_).step();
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
  bool may_have_free_;
  std::int64_t floor_;
};

}  // namespace

class GalleryStore::Impl : public host::GalleryFile {
 public:
  Impl(const std::filesystem::path& file, const OnDamage& told)
      : GalleryFile(file),
        path(absolute(file)),
        on_damage(!told ? told : [this, told](const std::string& what) {
 ++times_damaged;
 told(what);
 }),
        quarantine(host::quarantine_for(name(), on_damage)) {}

  // Throws UsageError for idface.
  std::size_t template_bytes() const { return settings().format().encrypted_bytes(); }

  std::uint64_t erase(const host::Erasure& erasure);

  std::filesystem::path path;
  std::atomic<std::uint64_t> times_damaged = 0;
  OnDamage on_damage;
  host::Quarantine quarantine;
};

GalleryStore::GalleryStore(const std::filesystem::path& path, const OnDamage& on_damage)
    : impl_(std::make_unique<Impl>(path, on_damage)) {}

GalleryStore::~GalleryStore() = default;

const GallerySettings& GalleryStore::settings() const { return impl_->settings(); }

std::shared_ptr<const GallerySettings> GalleryStore::current_settings() const {
  return impl_->current_settings();
}

const OnDamage& GalleryStore::on_damage() const { return impl_->on_damage; }

std::uint64_t GalleryStore::times_damaged() const { return impl_->times_damaged; }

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

std::vector<std::uint32_t> GalleryStore::counts(std::span<const std::string> ids) const {
  std::vector<std::uint32_t> all;
  impl_->transact(Access::Read, [&](Database& database) {
    Statement count(database, "SELECT count(*) FROM entries WHERE id = ?");
    for (const std::string& id : canonical_ids(ids, IdUse::Lookup)) {
      count.with(id).step();
      all.push_back(count.integer(0));
    }
  });
  return all;
}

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
    Inserter inserter(database, names);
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
    Statement rows(
        database, "SELECT record, slot FROM entries LEFT JOIN templates USING (slot) WHERE id = ?");
    for (const std::string& id : names) {
      std::uint32_t& count = fetched.counts.emplace_back(0);
      bool is_known = false;
      for (rows.with(id); rows.step(); is_known = true) {
        const Bytes intact = host::ciphertext_in(rows.blob(0), id, bytes);
        if (intact.empty())
          impl_->quarantine(database, host::template_in(database, rows.integer(1)));
        fetched.ciphertexts.insert(fetched.ciphertexts.end(), intact.begin(), intact.end());
        count += intact.empty() ? 0 : 1;
      }
      if (is_known && count == 0) throw DamagedId(id);
    }
  });
  return fetched;
}

void GalleryStore::scan(std::size_t batch, const Visitor& visit) const {
  if (batch == 0) throw UsageError("a batch must hold at least one template");
  for (host::RecordCursor cursor(impl_->template_bytes(), impl_->quarantine);;) {
    impl_->transact(Access::Read, [&](Database& database) { cursor.advance(database, batch); });
    if (cursor.ids.empty()) return;
    visit(cursor.ids, cursor.ciphertexts);
  }
}

std::uint64_t GalleryStore::Impl::erase(const host::Erasure& erasure) {
  const std::size_t record_bytes = template_bytes() + sizeof(Checksum);
  std::vector<std::int64_t> slots;
  transact(Access::Write, [&](Database& database) {
    slots = host::erase_entries(database, erasure).slots;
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

std::uint64_t GalleryStore::remove(std::span<const std::string> ids) {
  return impl_->erase({impl_->with_twins(ids)});
}

void GalleryStore::remove_template(const std::string& id, std::uint64_t number) {
  impl_->erase({{canonical_id(id, IdUse::Lookup)}, number});
}

void GalleryStore::rename(const std::string& from, const std::string& to) {
  const std::string old_id = canonical_id(from, IdUse::Lookup), id = canonical_id(to, IdUse::New);
  impl_->rename(old_id, id, [&](Database& database, std::int64_t slot) {
    if (settings().key.scheme() == GalleryScheme::IdFace) return retag_entry(database, slot, id);
    Statement row(database, "SELECT record FROM templates WHERE slot = ?");
    if (!row.with(slot).step()) return;
    // A damaged template stays so.
    const Bytes intact = host::ciphertext_in(row.blob(0), old_id, impl_->template_bytes());
    if (intact.empty()) return;
    const std::vector<std::uint8_t> record = make_record(id, intact);
    row.step();
    database.overwrite("templates", "record", slot, record);
  });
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
  rotate_key(*impl_, impl_->path, key, convert);
}

}  // namespace faceveil
