// A Kyber or Saber gallery in a file, with its key at hand or with a KeyHolder.
#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "faceveil/gallery.hpp"
#include "faceveil/gallery_store.hpp"
#include "host/gallery/cohort.hpp"
#include "host/gallery/idface_gallery.hpp"
#include "host/gallery/plain.hpp"
#include "host/gallery/questions.hpp"
#include "host/gallery/requests.hpp"
#include "host/gallery/schema.hpp"
#include "host/templates/shortlist.hpp"

namespace faceveil {
namespace {

using host::ids_for;
using host::report;
using host::require_key;
using host::threshold_of;
using Bytes = std::span<const std::uint8_t>;

constexpr std::size_t kCompareBytes = 4 << 20;
constexpr std::size_t kSearchBytes = 32 << 20;
constexpr std::size_t kSearchProbes = 4096;

Match decide(std::size_t probe, std::string id, std::uint32_t distance,
             std::optional<std::int32_t> threshold, const MatchOptions& options) {
  const auto score = static_cast<std::int32_t>(distance);
  return {probe, std::move(id), threshold && score <= *threshold,
          options.scores ? std::optional(score) : std::nullopt};
}

struct Candidate {
  std::uint32_t distance;
  std::string id;
};

// Leaves the best `top` ids, each once, in order.
void keep_best(std::vector<Candidate>& list, std::size_t top) {
  std::ranges::sort(list, {}, [](const Candidate& c) { return std::tie(c.id, c.distance); });
  list.erase(std::ranges::unique(list, {}, &Candidate::id).begin(), list.end());
  std::ranges::stable_sort(list, {}, &Candidate::distance);
  list.resize(std::min(top, list.size()));
}

class LocalGallery final : public Gallery {
 public:
  LocalGallery(Engine& engine, const std::filesystem::path& path,
               const std::optional<GallerySecretKey>& key, AskKeyHolder ask)
      : engine_(engine),
        store_(path),
        format_(store_.settings().format()),
        encryptor_(engine, store_.settings().key, format_.bits()) {
    if (ask) questions_.emplace(store_.settings(), std::move(ask));
    if (!key) return;
    require_key(path, store_.settings(), *key);
    matcher_.emplace(engine, *key, format_.bits());
  }

  const GallerySettings& settings() const override { return store_.settings(); }
  GallerySize size() override { return store_.size(); }
  std::vector<Enrolled> list() override { return store_.list(); }
  void unlock(std::span<const std::string> ids, std::span<const std::string> clients) override {
    store_.unlock(ids, clients);
  }
  std::uint64_t remove(std::span<const std::string> ids) override { return store_.remove(ids); }

  void enroll(const Embeddings& rows, std::span<const std::string> ids,
              const GalleryProgress& progress) override {
    const host::PlainRows plain(settings().encoding, rows);
    store_.add(ids_for(rows, ids, IdUse::New), [&](std::size_t first, std::span<std::uint8_t> out) {
      const std::size_t count = out.size() / format_.encrypted_bytes();
      std::ranges::copy(encrypt(plain, first, count), out.begin());
      report(progress, first + count, ids.size());
    });
  }

  std::vector<Match> verify(const Embeddings& probes, std::span<const std::string> ids,
                            const MatchOptions& options) override {
    require_matcher();
    const host::PlainRows plain(settings().encoding.for_probes(options.beta), probes);
    const std::vector<std::string> claims = ids_for(probes, ids, IdUse::Lookup);
    const auto threshold = threshold_of(options, store_.current_settings()->thresholds.verify());
    std::vector<Match> results;
    for (std::size_t first = 0; first < claims.size(); first += batch(kCompareBytes)) {
      const std::size_t count = std::min(batch(kCompareBytes), claims.size() - first);
      for (std::uint32_t distance : nearest(probes, first, std::span(claims).subspan(first, count),
                                            encrypt(plain, first, count))) {
        results.push_back(
            decide(results.size(), claims[results.size()], distance, threshold, options));
      }
      report(options.progress, first + count, claims.size());
    }
    return results;
  }

  std::vector<Match> identify(const Embeddings& probes, const MatchOptions& options) override {
    require_matcher();
    if (options.top == 0) throw UsageError("--top must be at least 1");
    const host::PlainRows plain(settings().encoding.for_probes(options.beta), probes);
    const std::uint64_t templates = size().templates;
    const auto threshold =
        threshold_of(options, store_.current_settings()->thresholds.identify(templates));
    const std::vector<std::uint8_t> encrypted = encrypt(plain, 0, probes.rows());

    std::vector<std::vector<Candidate>> best(probes.rows());
    std::uint64_t searched = 0;
    store_.scan(batch(kSearchBytes), [&](std::span<const std::string> ids, Bytes ciphertexts) {
      search(ids, ciphertexts, encrypted, options.top, best);
      report(options.progress, searched += ids.size(), templates);
    });

    std::vector<Match> results;
    for (std::size_t probe = 0; probe < best.size(); ++probe) {
      const std::size_t before = results.size();
      for (Candidate& candidate : best[probe]) {
        Match row = decide(probe, std::move(candidate.id), candidate.distance, threshold, options);
        if (row.match || options.scores) results.push_back(std::move(row));
      }
      if (results.size() == before) results.push_back({.probe = probe});
    }
    return results;
  }

 private:
  void require_matcher() const {
    if (!matcher_ && !questions_) host::ask_for_key("comparing faces");
  }

  std::vector<std::uint32_t> compared(Bytes probes, Bytes references) const {
    if (matcher_) return matcher_->compare(probes, references);
    return questions_->distances(subtract_templates(engine_, format_, probes, references));
  }

  // How many encrypted templates fit.
  std::size_t batch(std::size_t bytes) const { return bytes / format_.encrypted_bytes(); }

  std::vector<std::uint8_t> encrypt(const host::PlainRows& plain, std::size_t first,
                                    std::size_t count) const {
    const std::size_t bytes = format_.plain_bytes();
    return encryptor_.encrypt(plain.bytes().subspan(first * bytes, count * bytes));
  }

  void append(std::vector<std::uint8_t>& to, Bytes from, std::size_t index) const {
    const Bytes one = from.subspan(index * format_.encrypted_bytes(), format_.encrypted_bytes());
    to.insert(to.end(), one.begin(), one.end());
  }

  // The distance from each probe, of those from row `first` on, to the best template of its claim.
  std::vector<std::uint32_t> nearest(const Embeddings& rows, std::size_t first,
                                     std::span<const std::string> claims, Bytes probes) const {
    std::map<std::string_view, std::size_t> places;
    std::vector<std::string> ids;
    for (const std::string& id : claims) {
      if (places.try_emplace(id, ids.size()).second) ids.push_back(id);
    }
    const GalleryStore::Fetched stored = store_.fetch(ids);
    std::vector<std::size_t> starts(ids.size());
    std::exclusive_scan(stored.counts.begin(), stored.counts.end(), starts.begin(), std::size_t{0});

    std::vector<std::uint32_t> best(claims.size(), std::numeric_limits<std::uint32_t>::max());
    std::vector<std::uint8_t> left, right;
    std::vector<std::size_t> waiting;  // the probe of each pair in those two
    const auto compare = [&] {
      const std::vector<std::uint32_t> distances = compared(left, right);
      for (std::size_t pair = 0; pair < waiting.size(); ++pair) {
        best[waiting[pair]] = std::min(best[waiting[pair]], distances[pair]);
      }
      left.clear();
      right.clear();
      waiting.clear();
    };
    for (std::size_t probe = 0; probe < claims.size(); ++probe) {
      const std::size_t place = places[claims[probe]];
      if (stored.counts[place] == 0) host::unknown_claim(rows, first + probe, claims[probe]);
      for (std::size_t index = 0; index < stored.counts[place]; ++index) {
        append(left, probes, probe);
        append(right, stored.ciphertexts, starts[place] + index);
        waiting.push_back(probe);
        if (left.size() >= kCompareBytes) compare();
      }
    }
    compare();
    return best;
  }

  // Merges the best of these templates into each probe's list.
  void search(std::span<const std::string> ids, Bytes ciphertexts, Bytes probes, std::size_t top,
              std::vector<std::vector<Candidate>>& best) const {
    // A tie goes to the lower row, so the rows go in the order of their ids.
    std::vector<std::size_t> order(ids.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](std::size_t a, std::size_t b) { return ids[a] < ids[b]; });
    std::vector<std::uint8_t> sorted;
    sorted.reserve(ciphertexts.size());
    std::vector<std::uint64_t> owners;
    for (std::size_t row = 0; row < order.size(); ++row) {
      append(sorted, ciphertexts, order[row]);
      owners.push_back(row > 0 && ids[order[row]] == ids[order[row - 1]] ? owners.back() : row);
    }
    const auto merge = [&](std::size_t probe, std::span<const Neighbour> found) {
      for (const Neighbour& near : found)
        best[probe].push_back({near.distance, ids[order[near.row]]});
      keep_best(best[probe], top);
    };

    const std::size_t bytes = format_.encrypted_bytes();
    if (!matcher_) {
      for (std::size_t probe = 0; probe < best.size(); ++probe) {
        host::Shortlist list(std::min(top, ids.size()), owners);
        for (std::uint32_t row = 0; const std::uint32_t distance :
                                    compared(probes.subspan(probe * bytes, bytes), sorted)) {
          list.offer({row++, distance, false});
        }
        merge(probe, list.best());
      }
      return;
    }
    const ResidentGallery resident(*matcher_, std::move(sorted), std::move(owners));
    for (std::size_t first = 0; first < best.size(); first += kSearchProbes) {
      const std::size_t count = std::min(kSearchProbes, best.size() - first);
      const Neighbours found =
          resident.search(probes.subspan(first * bytes, count * bytes), top, 0);
      for (std::size_t probe = 0; probe < count; ++probe) merge(first + probe, found.of(probe));
    }
  }

  Engine& engine_;
  GalleryStore store_;
  TemplateFormat format_;
  TemplateEncryptor encryptor_;
  std::optional<TemplateMatcher> matcher_;
  std::optional<host::Questions> questions_;
};

std::unique_ptr<Gallery> open_file(Engine& engine, const std::filesystem::path& path,
                                   const std::optional<GallerySecretKey>& key, AskKeyHolder ask) {
  auto store = std::make_unique<GalleryStore>(path);
  auto gallery = store->settings().key.scheme() == GalleryScheme::IdFace
                     ? host::open_idface_gallery(engine, path, key, std::move(ask))
                     : std::make_unique<LocalGallery>(engine, path, key, std::move(ask));
  return host::with_fit_checks(std::move(gallery), std::move(store));
}

}  // namespace

std::unique_ptr<Gallery> open_gallery(Engine& engine, const std::filesystem::path& path,
                                      const std::optional<GallerySecretKey>& key) {
  return open_file(engine, path, key, {});
}

std::unique_ptr<Gallery> open_keyless_gallery(Engine& engine, const std::filesystem::path& path,
                                              AskKeyHolder ask) {
  return open_file(engine, path, std::nullopt, std::move(ask));
}

void rekey_gallery(Engine& engine, const std::filesystem::path& path,
                   const GallerySecretKey& old_key, const GalleryPublicKey& new_key,
                   const GalleryProgress& progress) {
  GalleryStore store(path);
  require_key(path, store.settings(), old_key);
  host::require_consistent({new_key, store.settings().encoding});
  if (new_key.scheme() == GalleryScheme::IdFace) {
    return host::rekey_idface_gallery(engine, path, old_key, new_key, progress);
  }
  const TemplateFormat format = store.settings().format();
  const TemplateMatcher matcher(engine, old_key, format.bits());
  const TemplateEncryptor encryptor(engine, new_key, format.bits());
  const std::uint64_t total = store.size().templates;
  std::uint64_t done = 0;
  store.replace_key(new_key, [&](Bytes old, std::span<std::uint8_t> out) {
    std::ranges::copy(encryptor.encrypt(matcher.decrypt(old).bytes()), out.begin());
    report(progress, done += old.size() / format.encrypted_bytes(), total);
  });
}

}  // namespace faceveil
