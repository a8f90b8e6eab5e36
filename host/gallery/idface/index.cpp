// Under idface a comparison is the sum of the columns that the probe picks from a block.
#include "host/gallery/index.hpp"

#include <algorithm>
#include <atomic>

#include "host/gallery/idface/block_store.hpp"
#include "host/gallery/idface/ternary.hpp"

namespace faceveil::host {
namespace {

using idface::ColumnCipher;
using idface::kN;
using View = BlockStore::View;

class IdFaceIndex final : public Index {
 public:
  IdFaceIndex(Engine& engine, const std::filesystem::path& path, const GallerySettings& settings,
              const OnDamage& on_damage, const std::optional<GallerySecretKey>& key)
      : store_(path, on_damage),
        dim_(settings.encoding.dim()),
        has_key_(key),
        cipher_(key ? ColumnCipher(engine, *key, dim_, settings.encoding.alpha())
                    : ColumnCipher(engine, settings.key, dim_, settings.encoding.alpha())) {
    if (store_.settings().key != settings.key || store_.settings().encoding != settings.encoding) {
      throw Refused(path.string() + " was given another key while it was being opened");
    }
  }

  kernels::SecretVector<std::uint8_t> seal(Bytes plain) const override {
    return {plain.begin(), plain.end()};
  }
  std::size_t row_bytes() const override { return idface::template_bytes(dim_); }

  void add(Ids ids, Bytes rows) override { add_plain(ids, rows, {}); }
  void add_plain(Ids ids, Bytes plain, const GalleryProgress& progress) override {
    store_.add(cipher_, ids, plain, progress);
  }
  std::uint64_t remove(Ids ids, const idface::KeyHolder& holder) override {
    return store_.remove(cipher_, holder, {store_.with_twins(ids)});
  }
  void remove_template(const std::string& id, std::uint64_t number,
                       const idface::KeyHolder& holder) override {
    store_.remove(cipher_, holder, {{id}, number});
  }

  void check_health() override {
    store_.read([](View& /*view*/) {});
  }

  std::string perfect_matches() const override {
    std::vector<idface::Ciphertext> sums(4);
    for (idface::Ciphertext& sum : sums) sum.c0[0] = cipher_.scaled(cipher_.modulus() / 2);
    cipher_.add_zeros(sums);
    std::string items;
    for (const idface::Ciphertext& sum : sums) append(items, sum, {{1}});
    return items;
  }

  std::optional<std::size_t> compare_claims(Bytes probes, Ids claims, std::size_t batch,
                                            const Sink& sink) override {
    struct Claimants {
      std::vector<idface::Query> queries;
      std::vector<std::pair<std::size_t, idface::Slots>> wanted;  // by which probe
    };
    for (std::size_t first = 0, count = 0; first < claims.size(); first += count) {
      count = std::min(batch, claims.size() - first);
      const idface::Probes some(probes.subspan(first * row_bytes(), count * row_bytes()), dim_);
      std::optional<std::size_t> unknown;
      std::vector<Comparisons> batches(1);
      store_.read([&](View& view) {
        std::map<std::size_t, Claimants> by_block;
        for (std::size_t i = 0, sums = 0; i < count && !unknown; ++i) {
          const auto blocks = view.slots_of(claims[first + i]);
          sums += blocks.size();
          if (sums >= batch) count = i + 1;  // which bounds the memory
          if (blocks.empty()) unknown = first + i;
          for (const auto& [block, slots] : blocks) {
            by_block[block].queries.push_back(some.queries()[i]);
            by_block[block].wanted.emplace_back(first + i, slots);
          }
        }
        if (unknown) return;
        for (const auto& [block, claimants] : by_block) {
          auto sums = cipher_.sums(view.blocks().subspan(block, 1), claimants.queries);
          for (auto sum = sums.begin(); const auto& [probe, slots] : claimants.wanted) {
            // A slot cannot be decrypted without its word of c0.
            for (int slot = 0; slot < kN; ++slot) sum->c0[slot] *= slots.has(slot) ? 1 : 0;
            if (batches.back().probes.size() == batch) batches.emplace_back();
            append(batches.back().items, *sum++, slots);
            batches.back().probes.push_back(probe);
          }
        }
      });
      if (unknown) return unknown;
      for (const Comparisons& one : batches) sink(one);
    }
    return std::nullopt;
  }

  // Writers wait for a pass, so it must not grow with the gallery.
  std::size_t probes_per_pass(std::uint64_t templates) const override {
    const std::size_t blocks = templates / kN + 1;
    return 32 * std::clamp<std::size_t>((has_key_ ? 1024 : 64) / blocks, 1, has_key_ ? 32 : 8);
  }

  void compare_all(Bytes probes, std::size_t batch, const Sink& sink,
                   const Scanned& /*scanned*/) override {
    const idface::Probes all(probes, dim_);
    const std::size_t count = all.queries().size(), most = std::min<std::size_t>(batch, 64);
    read_pass([&](View& view) {
      for (std::size_t first = 0; first < view.blocks().size(); first += most) {
        const auto blocks =
            view.blocks().subspan(first, std::min(most, view.blocks().size() - first));
        const auto sums = cipher_.sums(blocks, all.queries());
        Comparisons some = {.each = blocks.size(),
                            .id_at = [&](std::uint64_t at) { return view.id_at(first * kN + at); }};
        for (std::size_t probe = 0, next = 0; probe < count; ++probe) {
          for (const idface::Block& block : blocks) append(some.items, sums[next++], *block.live);
          some.probes.push_back(probe);
          if (probe + 1 < count && (some.probes.size() + 1) * some.each <= batch) continue;
          sink(some);
          some.items.clear();
          some.probes.clear();
        }
      }
    });
  }

  std::vector<Ranking> search(Bytes probes, std::size_t top, int least,
                              const Scanned& /*scanned*/) override {
    const idface::Probes all(probes, dim_);
    std::vector<Ranking> best;
    read_pass([&](View& view) {
      const auto best_slots = [&](std::span<const std::size_t> open, std::size_t most) {
        std::vector<idface::Query> asked;
        for (const std::size_t probe : open) asked.push_back(all.queries()[probe]);
        return cipher_.search(view.blocks(), asked, most,
                              std::max(least, -static_cast<int>(kMaxTernaryDim)));
      };
      best = rank_ids(all.queries().size(), top, best_slots,
                      [&](std::uint64_t slot) { return view.id_at(slot); });
    });
    return best;
  }

 private:
  static void append(std::string& items, const idface::Ciphertext& sum,
                     const idface::Slots& wanted) {
    static_assert(sizeof(idface::Sum) == sizeof sum + sizeof wanted.words);
    items.append(as_text(std::span(&sum, 1))).append(as_text(wanted.words));
  }

  void read_pass(const std::function<void(View&)>& visit) {
    store_.read([&](View& view) {
      // One pass reads less than it would take to put the gallery on a GPU.
      if (passes_++ > 0) cipher_.hold(view.blocks());
      visit(view);
    });
  }

  BlockStore store_;
  std::size_t dim_;
  bool has_key_;
  ColumnCipher cipher_;
  std::atomic<std::uint64_t> passes_ = 0;
};

}  // namespace

std::unique_ptr<Index> open_idface_index(Engine& engine, const std::filesystem::path& path,
                                         const GalleryStore& store,
                                         const std::optional<GallerySecretKey>& key) {
  return std::make_unique<IdFaceIndex>(engine, path, store.settings(), store.on_damage(), key);
}

}  // namespace faceveil::host
