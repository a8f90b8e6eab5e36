#include "host/gallery/store/records.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace faceveil {

DamagedId::DamagedId(const std::string& id)
    : Refused(fmt::format("the templates of {:?} are damaged; restore a backup, or enrol them anew",
                          id)),
      id_(std::make_shared<const std::string>(id)) {}

namespace host {

std::vector<std::uint8_t> make_record(std::string_view id,
                                      std::span<const std::uint8_t> ciphertext) {
  const Checksum sum = checksum(id, ciphertext);
  std::vector<std::uint8_t> record(ciphertext.size() + sum.size());
  std::ranges::copy(sum, std::ranges::copy(ciphertext, record.begin()).out);
  return record;
}

std::span<const std::uint8_t> ciphertext_in(std::span<const std::uint8_t> record,
                                            std::string_view id, std::size_t bytes) {
  const bool intact = record.size() == bytes + sizeof(Checksum) &&
                      std::ranges::equal(record.subspan(bytes), checksum(id, record.first(bytes)));
  return record.first(intact ? bytes : 0);
}

Quarantine quarantine_for(const std::string& gallery, const OnDamage& on_damage) {
  return [gallery, on_damage](Database& database, const GalleryCheck::Damaged& one) {
    const std::string what =
        one.id.empty() ? "a template has lost its id"
                       : fmt::format("template {} of {:?} fails its checksum", one.number, one.id);
    if (!on_damage) database.damaged(what);
    on_damage(fmt::format("{}: {}, and is set aside", gallery, what));
  };
}

std::size_t batch_of(std::size_t ciphertext_bytes) {
  constexpr std::size_t kBatchBytes = 8 << 20;
  return std::max<std::size_t>(kBatchBytes / ciphertext_bytes, 1);
}

bool RecordCursor::advance(Database& database, std::size_t most) {
  slots.clear();
  ids.clear();
  ciphertexts.clear();
  if (most == 0) most = batch_of(bytes_);
  while (slots.empty() && !ended_) {
    const std::int64_t after = last_;
    std::size_t entries = 0, missing = 0;
    Statement rows(database,
                   "SELECT slot, id, record, record IS NULL FROM entries LEFT JOIN templates "
                   "USING (slot) WHERE slot > ? ORDER BY slot");
    for (rows.with(after); entries < most && rows.step(); ++entries) {
      last_ = rows.integer(0);
      missing += rows.integer(3);
      const auto intact = ciphertext_in(rows.blob(2), rows.text(1), bytes_);
      if (intact.empty()) {
        quarantine_(database, template_in(database, last_));
        continue;
      }
      slots.push_back(last_);
      ids.emplace_back(rows.text(1));
      ciphertexts.insert(ciphertexts.end(), intact.begin(), intact.end());
    }
    ended_ = entries < most;
    // No checksum misses a row that is gone, but the other tables do.
    Statement expected(database,
                       "SELECT (SELECT count(*) FROM templates WHERE slot > ?1 AND slot <= ?2) - "
                       "(SELECT count(*) FROM free_slots WHERE slot > ?1 AND slot <= ?2)");
    expected.with(after, ended_ ? INT64_MAX : last_).step();
    if (std::cmp_not_equal(expected.integer(0), entries - missing)) quarantine_(database, {});
  }
  return !slots.empty();
}

}  // namespace host
}  // namespace faceveil
