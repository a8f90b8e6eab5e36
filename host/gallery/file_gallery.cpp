// A gallery in a file, under any scheme, with its key at hand or with a KeyHolder.
#include <algorithm>

#include "host/gallery/calibration/cohort.hpp"
#include "host/gallery/decryptor.hpp"
#include "host/gallery/index.hpp"
#include "host/gallery/key_holder.hpp"
#include "host/gallery/plain.hpp"
#include "host/gallery/requests.hpp"

namespace faceveil {
namespace host {
namespace {

constexpr std::size_t kQuestionBytes = 4 << 20;

class FileGallery final : public Gallery {
 public:
  FileGallery(Engine& engine, const std::filesystem::path& path, GalleryStore& store,
              const std::optional<GallerySecretKey>& key, AskKeyHolder ask)
      : store_(store),
        encoding_(store.settings().encoding),
        format_(store.settings()),
        batch_(kQuestionBytes / format_.bytes),
        has_key_(key) {
    if (key) {
      require_key(path, settings(), *key);
      scorer_ = std::make_unique<Decryptor>(engine, *key, settings());
    } else if (ask) {
      scorer_ = std::make_unique<KeyHolderClient>(settings(), std::move(ask));
    }
    index_ = open_index(engine, path, store, key);
  }

  const GallerySettings& settings() const override { return store_.settings(); }
  GallerySize size() override { return store_.size(); }
  std::vector<Enrolled> list() override { return store_.list(); }
  void unlock(std::span<const std::string> ids, std::span<const std::string> clients) override {
    store_.unlock(ids, clients);
  }

  void enroll(const Embeddings& rows, std::span<const std::string> ids,
              const GalleryProgress& progress) override {
    const PlainRows plain(encoding_, rows);
    index_->add_plain(ids_for(rows, ids, IdUse::New), plain.bytes(), progress);
  }

  std::uint64_t remove(std::span<const std::string> ids) override {
    if (!scorer_ && format_.places > 1) ask_for_key("erasing from an idface gallery");
    return index_->remove(ids, std::bind_front(&Scorer::reencrypt, scorer_.get()));
  }

  void remove_template(const std::string& id, std::uint64_t number) override {
    if (!scorer_ && format_.places > 1) ask_for_key("erasing from an idface gallery");
    index_->remove_template(canonical_id(id, IdUse::Lookup), number,
                            std::bind_front(&Scorer::reencrypt, scorer_.get()));
  }

  void rename(const std::string& from, const std::string& to) override { store_.rename(from, to); }

  std::vector<Match> verify(const Embeddings& probes, std::span<const std::string> ids,
                            const MatchOptions& options) override {
    if (!scorer_) ask_for_key("comparing faces");
    const PlainRows plain(encoding_.for_probes(options.beta), probes);
    if (options.beta) throw UsageError("`beta` is for identify");
    const std::vector<std::string> claims = ids_for(probes, ids, IdUse::Lookup);
    const auto threshold = threshold_of(options, store_.current_settings()->thresholds.verify());
    std::vector<Match> results;
    for (std::size_t first = 0; first < claims.size(); first += batch_) {
      std::vector<int> best(std::min(batch_, claims.size() - first), kAnyScore);
      const auto score = [&](const Comparisons& pairs) {
        for (auto probe = pairs.probes.begin();
             const auto& hits : scorer_->best(pairs.items, 1, 1, kAnyScore)) {
          if (hits.empty()) throw Error("the key holder gave no score");
          best[*probe] = std::max(best[*probe], hits.front().score);
          ++probe;
        }
      };
      if (const auto unknown = index_->compare_claims(sealed(plain, first, best.size()),
                                                      std::span(claims).subspan(first, best.size()),
                                                      batch_, score)) {
        unknown_claim(probes, first + *unknown, claims[first + *unknown]);
      }
      for (const int one : best) {
        results.push_back(
            decide(results.size(), {claims[results.size()], one}, threshold, options));
      }
      report(options.progress, results.size(), claims.size());
    }
    return results;
  }

  std::vector<Match> identify(const Embeddings& probes, const MatchOptions& options) override {
    if (!scorer_) ask_for_key("comparing faces");
    if (options.top == 0) throw UsageError("`top` must be at least 1");
    const PlainRows plain(encoding_.for_probes(options.beta), probes);
    const std::uint64_t templates = size().templates, damaged = store_.times_damaged();
    const auto threshold = threshold_of(
        options, store_.current_settings()->identify_threshold(templates, options.beta));
    const int least = options.scores ? kAnyScore : oriented(encoding_, *threshold);

    std::vector<Match> results;
    for (std::size_t first = 0, count = 0; first < probes.rows(); first += count) {
      count = std::min(index_->probes_per_pass(templates), probes.rows() - first);
      std::uint64_t reported = 0;
      const auto scanned = [&](std::uint64_t done) {
        reported = done;
        report(options.progress, (templates * first + done * count) / probes.rows(), templates);
      };
      const auto rows = sealed(plain, first, count);
      for (std::size_t probe = first;
           Ranking & found : has_key_ ? index_->search(rows, options.top, least, scanned)
                                      : ask_holder(rows, options.top, least, scanned)) {
        if (found.empty()) results.push_back({.probe = probe});
        for (ScoredId& one : found)
          results.push_back(decide(probe, std::move(one), threshold, options));
        ++probe;
      }
      if (reported < templates) scanned(templates);
    }
    if (store_.times_damaged() != damaged && options.on_incomplete) options.on_incomplete();
    return results;
  }

 private:
  kernels::SecretVector<std::uint8_t> sealed(const PlainRows& plain, std::size_t first,
                                             std::size_t count) const {
    return index_->seal(
        plain.bytes().subspan(first * encoding_.bytes(), count * encoding_.bytes()));
  }

  Match decide(std::size_t probe, ScoredId found, std::optional<std::int32_t> threshold,
               const MatchOptions& options) const {
    return {probe, std::move(found.id), threshold && found.score >= oriented(encoding_, *threshold),
            options.scores ? std::optional(oriented(encoding_, found.score)) : std::nullopt};
  }

  // As Index::search.
  std::vector<Ranking> ask_holder(Index::Bytes probes, std::size_t top, int least,
                                  const Index::Scanned& scanned) const {
    std::vector<Ranking> best(probes.size() / index_->row_bytes());
    const auto rank = [&](const Comparisons& some) {
      const std::size_t bytes = some.each * format_.bytes;
      const auto best_places = [&](std::span<const std::size_t> groups, std::size_t most) {
        std::string items;
        for (const std::size_t group : groups) items.append(some.items, group * bytes, bytes);
        return scorer_->best(items, some.each, most, least);
      };
      for (auto probe = some.probes.begin();
           Ranking & more : rank_ids(some.probes.size(), top, best_places, some.id_at)) {
        merge(best[*probe++], std::move(more), top);
      }
    };
    index_->compare_all(probes, batch_, rank, scanned);
    return best;
  }

  GalleryStore& store_;
  const Encoding& encoding_;
  ItemFormat format_;
  std::size_t batch_;
  bool has_key_;
  std::unique_ptr<Scorer> scorer_;
  std::unique_ptr<Index> index_;
};

std::unique_ptr<Gallery> open_file(Engine& engine, const std::filesystem::path& path,
                                   const std::optional<GallerySecretKey>& key, AskKeyHolder ask,
                                   const OnDamage& on_damage) {
  auto store = std::make_unique<GalleryStore>(path, on_damage);
  auto gallery = std::make_unique<FileGallery>(engine, path, *store, key, std::move(ask));
  return with_fit_checks(std::move(gallery), std::move(store));
}

}  // namespace
}  // namespace host

std::unique_ptr<Gallery> open_gallery(Engine& engine, const std::filesystem::path& path,
                                      const std::optional<GallerySecretKey>& key,
                                      const OnDamage& on_damage) {
  return host::open_file(engine, path, key, {}, on_damage);
}

std::unique_ptr<Gallery> open_keyless_gallery(Engine& engine, const std::filesystem::path& path,
                                              AskKeyHolder ask) {
  return host::open_file(engine, path, std::nullopt, std::move(ask), {});
}

}  // namespace faceveil
