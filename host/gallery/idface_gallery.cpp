#include "host/gallery/idface_gallery.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <set>

#include "host/gallery/block_store.hpp"
#include "host/gallery/plain.hpp"
#include "host/gallery/questions.hpp"
#include "host/gallery/requests.hpp"
#include "host/idface/ternary.hpp"

namespace faceveil::host {
namespace {

using idface::Cipher;
using idface::Hit;
using idface::kN;
using idface::Query;
using View = BlockStore::View;

constexpr std::size_t kVerifyProbes = 256;
constexpr std::size_t kSumsInAQuestion = 512;  // 8 MB
// Below every score.
constexpr int kAnyScore = -static_cast<int>(kMaxTernaryDim);

// Writers wait for a pass, so it must not grow with the gallery.
std::size_t probes_per_pass(std::size_t blocks) {
  return 32 * std::clamp<std::size_t>(1024 / blocks, 1, 32);
}

idface::KeyHolder holder_of(const Cipher& from, const Cipher& to) {
  return [&](const idface::Slots& kept, std::span<idface::Ciphertext> masked) {
    reencrypt(from, to, kept, masked);
  };
}

Match decide(std::size_t probe, std::string id, int score, std::optional<std::int32_t> threshold,
             const MatchOptions& options) {
  return {probe, std::move(id), threshold && score >= *threshold,
          options.scores ? std::optional(score) : std::nullopt};
}

class IdFaceGallery final : public Gallery {
 public:
  IdFaceGallery(Engine& engine, const std::filesystem::path& path,
                const std::optional<GallerySecretKey>& key, AskKeyHolder ask)
      : store_(path), encoding_(store_.settings().encoding), has_key_(key) {
    if (ask) questions_.emplace(store_.settings(), std::move(ask));
    if (key) {
      require_key(path, store_.settings(), *key);
      cipher_.emplace(engine, *key, encoding_.dim(), encoding_.alpha());
    } else {
      cipher_.emplace(engine, store_.settings().key, encoding_.dim(), encoding_.alpha());
    }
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
    store_.add(*cipher_, ids_for(rows, ids, IdUse::New), plain.bytes(), progress);
  }

  std::uint64_t remove(std::span<const std::string> ids) override {
    require_key_for("erasing from an idface gallery");
    const idface::KeyHolder holder = has_key_
                                         ? holder_of(*cipher_, *cipher_)
                                         : std::bind_front(&Questions::reencrypt, &*questions_);
    return store_.remove(*cipher_, holder, store_.with_twins(ids));
  }

  std::vector<Match> verify(const Embeddings& probes, std::span<const std::string> ids,
                            const MatchOptions& options) override {
    require_key_for("comparing faces");
    if (options.beta) throw UsageError("--beta is for identify");
    const PlainRows plain(encoding_.for_probes(), probes);
    const std::vector<std::string> claims = ids_for(probes, ids, IdUse::Lookup);
    const auto threshold = threshold_of(options, store_.current_settings()->thresholds.verify());
    std::vector<Match> results;
    while (results.size() < claims.size()) {
      const std::size_t first = results.size(), count = std::min(kVerifyProbes, ids.size() - first);
      const idface::Probes batch(templates_of(plain, first, count), encoding_.dim());
      store_.read([&](View& view) {
        for (const int score : best_scores(view, batch.queries(), probes, claims, first)) {
          results.push_back(
              decide(results.size(), claims[results.size()], score, threshold, options));
        }
      });
      report(options.progress, results.size(), claims.size());
    }
    return results;
  }

  std::vector<Match> identify(const Embeddings& probes, const MatchOptions& options) override {
    require_key_for("comparing faces");
    if (options.top == 0) throw UsageError("--top must be at least 1");
    const PlainRows plain(encoding_.for_probes(options.beta), probes);
    const std::uint64_t templates = size().templates;
    const auto threshold = threshold_of(
        options, store_.current_settings()->identify_threshold(templates, options.beta));
    const std::size_t each = probes_per_pass(templates / kN + 1);
    std::vector<Match> results;
    for (std::size_t first = 0; first < probes.rows(); first += each) {
      const std::size_t count = std::min(each, probes.rows() - first);
      const idface::Probes batch(templates_of(plain, first, count), encoding_.dim());
      store_.read([&](View& view) {
        // One pass reads less than it would take to put the gallery on a GPU.
        if (passes_++ > 0 || count < probes.rows()) cipher_->hold(view.blocks());
        std::size_t probe = first;
        for (auto& found :
             search(view, batch.queries(), options.top, options.scores ? kAnyScore : *threshold)) {
          if (found.empty()) results.push_back({.probe = probe});
          for (auto& [id, score] : found) {
            results.push_back(decide(probe, std::move(id), score, threshold, options));
          }
          ++probe;
        }
      });
      report(options.progress, templates * (first + count) / probes.rows(), templates);
    }
    return results;
  }

 private:
  using Found = std::vector<std::pair<std::string, int>>;

  void require_key_for(std::string_view doing) const {
    if (!has_key_ && !questions_) ask_for_key(doing);
  }

  kernels::Bytes templates_of(const PlainRows& plain, std::size_t first, std::size_t count) const {
    return plain.bytes().subspan(first * encoding_.bytes(), count * encoding_.bytes());
  }

  // Of the probes from row `first` on, each against the templates of its claim.
  std::vector<int> best_scores(View& view, std::span<const Query> queries, const Embeddings& probes,
                               std::span<const std::string> claims, std::size_t first) const {
    struct Visitors {
      std::vector<Query> queries;
      std::vector<std::size_t> probes;
      std::vector<idface::Slots> wanted;
    };
    std::map<std::size_t, Visitors> by_block;
    for (std::size_t i = 0; i < queries.size(); ++i) {
      const auto blocks = view.slots_of(claims[first + i]);
      if (blocks.empty()) unknown_claim(probes, first + i, claims[first + i]);
      for (const auto& [block, slots] : blocks) {
        by_block[block].queries.push_back(queries[i]);
        by_block[block].probes.push_back(i);
        by_block[block].wanted.push_back(slots);
      }
    }
    std::vector<int> best(queries.size(), kAnyScore);
    for (const auto& [block, visitors] : by_block) {
      const auto sums = cipher_->sums(view.blocks().subspan(block, 1), visitors.queries);
      const std::vector<int> scores = highest(sums, visitors.wanted);
      for (std::size_t i = 0; i < scores.size(); ++i) {
        best[visitors.probes[i]] = std::max(best[visitors.probes[i]], scores[i]);
      }
    }
    return best;
  }

  // Of each sum's wanted slots.
  std::vector<int> highest(std::span<const idface::Ciphertext> sums,
                           std::span<const idface::Slots> wanted) const {
    std::vector<int> best(sums.size(), kAnyScore);
    if (has_key_) {
      const auto scores = cipher_->decrypt(sums);
      for (std::size_t at = 0; at < scores.size(); ++at) {
        if (wanted[at / kN].has(at % kN)) best[at / kN] = std::max<int>(best[at / kN], scores[at]);
      }
      return best;
    }
    std::vector<idface::Sum> asked;
    asked.reserve(sums.size());
    for (std::size_t i = 0; i < sums.size(); ++i) asked.push_back({sums[i], wanted[i]});
    for (std::size_t i = 0; const auto& hits : questions_->best(asked, 1, 1, kAnyScore)) {
      if (hits.empty()) throw Error("the key holder gave no score");
      best[i++] = hits.front().score;
    }
    return best;
  }

  // As Cipher::search.
  std::vector<std::vector<Hit>> best_slots(std::span<const idface::Block> blocks,
                                           std::span<const Query> queries, std::size_t top,
                                           int least) const {
    if (has_key_) return cipher_->search(blocks, queries, top, least);
    std::vector<std::vector<Hit>> all(queries.size());
    const std::size_t most = std::max<std::size_t>(1, kSumsInAQuestion / queries.size());
    for (std::size_t first = 0; first < blocks.size(); first += most) {
      const auto some = blocks.subspan(first, std::min(most, blocks.size() - first));
      std::vector<idface::Sum> asked;
      for (const idface::Ciphertext& sum : cipher_->sums(some, queries)) {
        asked.push_back({sum, *some[asked.size() % some.size()].live});
      }
      for (auto hits = all.begin();
           const auto& more : questions_->best(asked, some.size(), top, least)) {
        for (const Hit& hit : more) hits->push_back({first * kN + hit.slot, hit.score});
        std::ranges::sort(*hits, idface::better);
        hits->resize(std::min(top, hits->size()));
        ++hits;
      }
    }
    return all;
  }

  // A search knows slots and no ids. If the best slots turn out to have too few ids among them, or
  // to end within a tie, it is repeated for more.
  std::vector<Found> search(View& view, std::span<const Query> queries, std::size_t top,
                            int least) const {
    std::vector<Found> found(queries.size());
    std::vector<std::size_t> open(queries.size());
    std::iota(open.begin(), open.end(), 0);
    for (std::size_t slots = 2 * top + 8; !open.empty(); slots *= 8) {
      std::vector<Query> asked;
      asked.reserve(open.size());
      for (const std::size_t probe : open) asked.push_back(queries[probe]);
      const auto hits = best_slots(view.blocks(), asked, slots, least);
      std::vector<std::size_t> again;
      for (std::size_t i = 0; i < open.size(); ++i) {
        Found& list = found[open[i]] = {};
        std::set<std::string> seen;
        auto hit = hits[i].begin();
        for (; hit != hits[i].end() && (list.size() < top || hit->score == list.back().second);
             ++hit) {
          const auto [id, is_new] = seen.insert(view.id_at(hit->slot));
          if (is_new) list.emplace_back(*id, hit->score);
        }
        if (hit == hits[i].end() && hits[i].size() == slots) again.push_back(open[i]);
        std::ranges::sort(list, {}, [](const auto& one) {
          return std::pair(-one.second, std::string_view(one.first));
        });
        list.resize(std::min(top, list.size()));
      }
      open = std::move(again);
    }
    return found;
  }

  BlockStore store_;
  const Encoding& encoding_;
  bool has_key_;
  std::optional<Cipher> cipher_;
  std::optional<Questions> questions_;
  std::atomic<std::uint64_t> passes_ = 0;
};

}  // namespace

std::unique_ptr<Gallery> open_idface_gallery(Engine& engine, const std::filesystem::path& path,
                                             const std::optional<GallerySecretKey>& key,
                                             AskKeyHolder ask) {
  return std::make_unique<IdFaceGallery>(engine, path, key, std::move(ask));
}

void rekey_idface_gallery(Engine& engine, const std::filesystem::path& path,
                          const GallerySecretKey& old_key, const GalleryPublicKey& new_key,
                          const GalleryProgress& progress) {
  BlockStore store(path);
  require_key(path, store.settings(), old_key);
  const Encoding& encoding = store.settings().encoding;
  const Cipher from(engine, old_key, encoding.dim(), encoding.alpha());
  const Cipher to(engine, new_key, encoding.dim(), encoding.alpha());
  store.replace_key(from, holder_of(from, to), new_key, progress);
}

}  // namespace faceveil::host
