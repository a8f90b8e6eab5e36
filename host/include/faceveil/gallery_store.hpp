// A gallery's file, for whoever has no secret key: ids and ciphertexts in, ids and ciphertexts out.
// docs/formats/gallery.md describes it. An idface gallery has no ciphertext for one template, so
// there add, fetch, scan, the removals and replace_key throw UsageError.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "faceveil/gallery.hpp"

namespace faceveil {

// Threads may share a store, and other processes may use the file meanwhile; a call waits up to a
// minute for them. A change is all or nothing, and is on the disk when its call returns.
//
// Ids go through canonical_id. Ciphertexts lie end to end, settings().ciphertext_bytes() each.
// Every call throws Refused if what it reads is damaged, if the file has been replaced or given
// another key since it was opened, or if it is a backup with people who were removed since, whom
// only `remove` may then name; and Error for bad input or a failure of the disk.
class GalleryStore {
 public:
  // With `on_damage`, fetch and scan pass over a damaged template; fetch throws DamagedId if that
  // leaves an id with none.
  explicit GalleryStore(const std::filesystem::path& path, const OnDamage& on_damage = {});
  GalleryStore(const GalleryStore&) = delete;
  GalleryStore& operator=(const GalleryStore&) = delete;
  ~GalleryStore();

  // As they were when it was opened.
  const GallerySettings& settings() const;
  // As they are now, with whatever thresholds and model any program has set since.
  std::shared_ptr<const GallerySettings> current_settings() const;
  const OnDamage& on_damage() const;
  // How often that has been called.
  std::uint64_t times_damaged() const;
  GallerySize size() const;
  std::vector<Enrolled> list() const;
  // Of each id's templates, whether or not they are damaged.
  std::vector<std::uint32_t> counts(std::span<const std::string> ids) const;
  // Up to `most` different ids, spread over the first 2,048 slots that are in use.
  std::vector<std::string> sample_ids(std::size_t most) const;

  // Adds a template to each id, new or not.
  void add(std::span<const std::string> ids, std::span<const std::uint8_t> ciphertexts);
  // The same, for more than fits in memory: `source` fills `out` with the ciphertexts of the ids
  // from `first` on, and must not use the store.
  using Source = std::function<void(std::size_t first, std::span<std::uint8_t> out)>;
  void add(std::span<const std::string> ids, const Source& source);

  struct Fetched {
    std::vector<std::uint32_t> counts;  // of each id's templates: 0 if it is not enrolled
    std::vector<std::uint8_t> ciphertexts;
  };
  Fetched fetch(std::span<const std::string> ids) const;

  // Hands over every template with its id, at most `batch` at a time. No lock is held while `visit`
  // runs, so a template that is added or removed meanwhile may or may not be seen.
  using Visitor = std::function<void(std::span<const std::string> ids,
                                     std::span<const std::uint8_t> ciphertexts)>;
  void scan(std::size_t batch, const Visitor& visit) const;

  // Erases the ids and their templates from the file's bytes, and returns how many templates they
  // had. Throws UnknownId, and erases nothing, if one is not enrolled.
  std::uint64_t remove(std::span<const std::string> ids);
  // As Gallery's.
  void remove_template(const std::string& id, std::uint64_t number);
  void rename(const std::string& from, const std::string& to);
  void unlock(std::span<const std::string> ids, std::span<const std::string> clients);

  // These three show in settings() only once the file is opened again.
  // Throws Error if the gallery has another model already.
  void set_model(const FaceModel& model);
  void set_thresholds(const Thresholds& thresholds);
  // Replaces the key, and every ciphertext with what `convert` makes of it, a batch at a time.
  // Others may go on using the gallery until the new ciphertexts are written.
  using Converter =
      std::function<void(std::span<const std::uint8_t> old, std::span<std::uint8_t> out)>;
  void replace_key(const GalleryPublicKey& key, const Converter& convert);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace faceveil
