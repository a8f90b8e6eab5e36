// A gallery's templates under one scheme: it stores them, and makes the comparisons that a key
// holder reads. Memory holds a batch at a time, however large the gallery. Threads may share it.
#pragma once

#include <memory>
#include <optional>

#include "faceveil/gallery_store.hpp"
#include "host/gallery/comparisons.hpp"
#include "host/gallery/ranking.hpp"

namespace faceveil::host {

// Ids are canonical already. Rows are as `seal` gives them.
class Index {
 public:
  using Bytes = std::span<const std::uint8_t>;
  using Ids = std::span<const std::string>;
  using Sink = std::function<void(const Comparisons&)>;
  // Told how many templates a search has passed.
  using Scanned = std::function<void(std::uint64_t)>;

  virtual ~Index() = default;

  // Encrypts plain templates, or under idface copies them: its probes are never encrypted.
  virtual kernels::SecretVector<std::uint8_t> seal(Bytes plain) const = 0;
  virtual std::size_t row_bytes() const = 0;

  virtual void add(Ids ids, Bytes rows) = 0;
  virtual void add_plain(Ids ids, Bytes plain, const GalleryProgress& progress) = 0;
  // Only idface asks `holder`.
  virtual std::uint64_t remove(Ids ids, const idface::KeyHolder& holder) = 0;
  virtual void remove_template(const std::string& id, std::uint64_t number,
                               const idface::KeyHolder& holder) = 0;

  // Throws unless its files can be used.
  virtual void check_health() = 0;
  // Some items that match under any threshold that can be reached.
  virtual std::string perfect_matches() const = 0;

  // Each probe against the templates of the id that it claims, in batches of up to `batch` items.
  // Stops at the first probe whose id is not enrolled, and returns it.
  virtual std::optional<std::size_t> compare_claims(Bytes probes, Ids claims, std::size_t batch,
                                                    const Sink& sink) = 0;

  // The most probes that the next two calls take.
  virtual std::size_t probes_per_pass(std::uint64_t templates) const = 0;
  // Each probe against every template.
  virtual void compare_all(Bytes probes, std::size_t batch, const Sink& sink,
                           const Scanned& scanned) = 0;
  // The same with the secret key at hand, fused with its decryption: the best ids of each probe.
  virtual std::vector<Ranking> search(Bytes probes, std::size_t top, int least,
                                      const Scanned& scanned) = 0;
};

// `store` has `path` open, and must outlive the result. Only `search` needs the key.
std::unique_ptr<Index> open_hamming_index(Engine& engine, GalleryStore& store,
                                          const std::optional<GallerySecretKey>& key);
std::unique_ptr<Index> open_idface_index(Engine& engine, const std::filesystem::path& path,
                                         const GalleryStore& store,
                                         const std::optional<GallerySecretKey>& key);

inline std::unique_ptr<Index> open_index(Engine& engine, const std::filesystem::path& path,
                                         GalleryStore& store,
                                         const std::optional<GallerySecretKey>& key = {}) {
  return store.settings().key.scheme() == GalleryScheme::IdFace
             ? open_idface_index(engine, path, store, key)
             : open_hamming_index(engine, store, key);
}

}  // namespace faceveil::host
