// An idface gallery's two files, for whoever has no secret key. See docs/formats/gallery.md.
#pragma once

#include <mutex>

#include "host/gallery/idface/block_table.hpp"
#include "host/gallery/idface/masking.hpp"
#include "host/gallery/store/gallery_file.hpp"

namespace faceveil::host {

// It may be shared as a GalleryStore may, and throws as that does. Ids are canonical already.
class BlockStore {
  struct Snapshot;

 public:
  // With `on_damage`, a View leaves out the blocks that have turned out to be damaged.
  explicit BlockStore(const std::filesystem::path& path, OnDamage on_damage = {});

  const GallerySettings& settings() const { return file_.settings(); }
  std::vector<std::string> with_twins(std::span<const std::string> ids) {
    return file_.with_twins(ids);
  }

  // The gallery at one moment. Slots count through blocks(), as in a Hit.
  class View {
   public:
    std::span<const idface::Block> blocks() const;
    std::string id_at(std::uint64_t slot) { return entries_.id_at(stored(slot)); }
    GalleryCheck::Damaged template_at(std::uint64_t slot) {
      return template_in(database_, stored(slot));
    }
    // For each block in which the id has templates, their slots. Throws DamagedId if all those
    // blocks are left out.
    std::map<std::size_t, idface::Slots> slots_of(std::string_view id);

   private:
    friend class BlockStore;
    View(Database& database, const Snapshot& snapshot)
        : database_(database), snapshot_(snapshot), entries_(database) {}
    std::int64_t stored(std::uint64_t slot) const;

    Database& database_;
    const Snapshot& snapshot_;
    EntryFinder entries_;
  };
  // No change is committed while `visit` runs. It runs again if it has met a damaged block.
  void read(const std::function<void(View&)>& visit);

  // Adds a ternary template to each id, new or not.
  void add(const idface::ColumnCipher& cipher, std::span<const std::string> ids,
           kernels::Bytes templates, const GalleryProgress& progress);
  // Returns how many templates they had. Throws UnknownId, and erases nothing, for an unknown one.
  std::uint64_t remove(const idface::ColumnCipher& cipher, const idface::KeyHolder& holder,
                       const Erasure& erasure);
  // `holder` encrypts to `key`. The store is of no use afterwards.
  void replace_key(const idface::ColumnCipher& cipher, const idface::KeyHolder& holder,
                   const GalleryPublicKey& key, const GalleryProgress& progress);

 private:
  class Change;

  std::shared_ptr<const Snapshot> snapshot(Database& database);
  // Returns false if a View of `seen` has no damaged block after all.
  bool set_aside_damage(const Snapshot& seen);
  void report_damage(Database& database, std::int64_t number, const BlockRow& row) const;
  // One transaction, and then the erasure of what it replaced.
  void change(const std::function<void(Change&)>& work);
  void tidy();

  std::filesystem::path columns_;
  GalleryFile file_;
  OnDamage on_damage_;
  std::mutex snapshot_mutex_;
  std::set<std::uint64_t> set_aside_;  // by the checksums of their rows
  std::int64_t set_aside_at_ = 0;      // the columns' time of change; a new one may mean a repair
  std::shared_ptr<const Snapshot> snapshot_;
};

}  // namespace faceveil::host
