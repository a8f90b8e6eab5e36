// Under Kyber and Saber a comparison is the probe's ciphertext less the template's.
#include "host/gallery/index.hpp"

#include <algorithm>
#include <numeric>

#include "host/gallery/requests.hpp"

namespace faceveil::host {
namespace {

// Ids whose templates are read at once. With the limit on an id's templates, this bounds memory.
constexpr std::size_t kFetchIds = 64;

class HammingIndex final : public Index {
 public:
  HammingIndex(Engine& engine, GalleryStore& store, const std::optional<GallerySecretKey>& key)
      : engine_(engine),
        store_(store),
        format_(store.settings().format()),
        encryptor_(engine, store.settings().key, format_.bits()) {
    if (key) matcher_.emplace(engine, *key, format_.bits());
  }

  kernels::SecretVector<std::uint8_t> seal(Bytes plain) const override {
    const std::vector<std::uint8_t> rows = encryptor_.encrypt(plain);
    return {rows.begin(), rows.end()};
  }
  std::size_t row_bytes() const override { return format_.encrypted_bytes(); }

  void add(Ids ids, Bytes rows) override { store_.add(ids, rows); }
  std::uint64_t remove(Ids ids, const idface::KeyHolder& /*holder*/) override {
    return store_.remove(ids);
  }
  void remove_template(const std::string& id, std::uint64_t number,
                       const idface::KeyHolder& /*holder*/) override {
    store_.remove_template(id, number);
  }

  void check_health() override { store_.counts({}); }

  // Enough that distances which are garbage would not all pass.
  std::string perfect_matches() const override {
    const std::vector<std::uint8_t> plain(16 * format_.plain_bytes());
    return std::string(as_text(subtract_templates(engine_, format_, seal(plain), seal(plain))));
  }

  void add_plain(Ids ids, Bytes plain, const GalleryProgress& progress) override {
    store_.add(ids, [&](std::size_t first, std::span<std::uint8_t> out) {
      const std::size_t count = out.size() / row_bytes(), each = format_.plain_bytes();
      std::ranges::copy(encryptor_.encrypt(plain.subspan(first * each, count * each)), out.begin());
      report(progress, first + count, ids.size());
    });
  }

  std::optional<std::size_t> compare_claims(Bytes probes, Ids claims, std::size_t batch,
                                            const Sink& sink) override {
    Comparisons pairs;
    std::vector<std::uint8_t> left, right;
    const auto flush = [&] {
      pairs.items = as_text(subtract_templates(engine_, format_, left, right));
      sink(pairs);
      pairs.probes.clear();
      left.clear();
      right.clear();
    };
    for (std::size_t probe = 0; probe < claims.size();) {
      const auto stored =
          store_.fetch(claims.subspan(probe, std::min(kFetchIds, claims.size() - probe)));
      for (std::size_t next = 0; const std::size_t count : stored.counts) {
        if (count == 0) return probe;
        for (const std::size_t end = next + count; next < end; ++next) {
          append(left, row(probes, probe));
          append(right, row(stored.ciphertexts, next));
          pairs.probes.push_back(probe);
          if (pairs.probes.size() == batch) flush();
        }
        ++probe;
      }
    }
    if (!pairs.probes.empty()) flush();
    return std::nullopt;
  }

  std::size_t probes_per_pass(std::uint64_t /*templates*/) const override { return SIZE_MAX; }

  void compare_all(Bytes probes, std::size_t batch, const Sink& sink,
                   const Scanned& scanned) override {
    const std::size_t count = probes.size() / row_bytes();
    scan(batch, scanned, [&](Ids ids, Bytes rows) {
      Comparisons some = {.each = ids.size(), .id_at = [&](std::uint64_t at) { return ids[at]; }};
      for (std::size_t probe = 0; probe < count; ++probe) {
        some.items += as_text(subtract_templates(engine_, format_, row(probes, probe), rows));
        some.probes.push_back(probe);
        if (probe + 1 < count && (some.probes.size() + 1) * some.each <= batch) continue;
        sink(some);
        some.items.clear();
        some.probes.clear();
      }
    });
  }

  std::vector<Ranking> search(Bytes probes, std::size_t top, int least,
                              const Scanned& scanned) override {
    constexpr std::size_t kResidentBytes = 32 << 20, kProbesTogether = 4096;
    std::vector<Ranking> best(probes.size() / row_bytes());
    scan(kResidentBytes / row_bytes(), scanned, [&](Ids ids, Bytes rows) {
      // A tie goes to the lower row, so the rows go in the order of their ids.
      std::vector<std::size_t> order(ids.size());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::sort(order, [&](std::size_t a, std::size_t b) { return ids[a] < ids[b]; });
      std::vector<std::uint8_t> sorted;
      sorted.reserve(rows.size());
      std::vector<std::uint64_t> owners;
      for (std::size_t i = 0; i < order.size(); ++i) {
        append(sorted, row(rows, order[i]));
        owners.push_back(i > 0 && ids[order[i]] == ids[order[i - 1]] ? owners.back() : i);
      }
      const ResidentGallery resident(*matcher_, std::move(sorted), std::move(owners));
      for (std::size_t first = 0; first < best.size(); first += kProbesTogether) {
        const std::size_t count = std::min(kProbesTogether, best.size() - first);
        const Neighbours found =
            resident.search(probes.subspan(first * row_bytes(), count * row_bytes()), top, 0);
        for (std::size_t probe = 0; probe < count; ++probe) {
          Ranking more;
          for (const Neighbour& near : found.of(probe)) {
            const int score = -static_cast<int>(near.distance);
            if (score >= least) more.push_back({ids[order[near.row]], score});
          }
          merge(best[first + probe], std::move(more), top);
        }
      }
    });
    return best;
  }

 private:
  Bytes row(Bytes rows, std::size_t index) const {
    return rows.subspan(index * row_bytes(), row_bytes());
  }
  static void append(std::vector<std::uint8_t>& to, Bytes more) {
    to.insert(to.end(), more.begin(), more.end());
  }
  void scan(std::size_t batch, const Scanned& scanned, const GalleryStore::Visitor& visit) const {
    std::uint64_t done = 0;
    store_.scan(batch, [&](Ids ids, Bytes rows) {
      if (!ids.empty()) visit(ids, rows);
      scanned(done += ids.size());
    });
  }

  Engine& engine_;
  GalleryStore& store_;
  TemplateFormat format_;
  TemplateEncryptor encryptor_;
  std::optional<TemplateMatcher> matcher_;
};

}  // namespace

std::unique_ptr<Index> open_hamming_index(Engine& engine, GalleryStore& store,
                                          const std::optional<GallerySecretKey>& key) {
  return std::make_unique<HammingIndex>(engine, store, key);
}

}  // namespace faceveil::host
