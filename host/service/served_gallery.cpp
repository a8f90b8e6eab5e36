#include "host/service/served_gallery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "host/gallery/idface/ternary.hpp"

namespace faceveil::service {

ServedGallery::ServedGallery(Engine& engine, const std::filesystem::path& path, GalleryStore& store,
                             KeyClient& keys)
    : store_(store),
      keys_(keys),
      format_(keys.item_format()),
      index_(host::open_index(engine, path, store)) {
  if (format_.places > 1) envelopes_.emplace();
}

ServedGallery::Rows ServedGallery::receive(std::string_view sent, const Encoding& encoding) const {
  const std::size_t each = index_->row_bytes();
  if (!envelopes_) return {count_ciphertexts(sent, each), {sent.begin(), sent.end()}};
  Rows rows{.bytes = envelopes_->open(sent)};
  rows.count = count_ciphertexts(as_text(rows.bytes), each);
  for (std::size_t row = 0; row < rows.count; ++row) {
    if (!host::idface::is_ternary(Bytes(rows.bytes).subspan(row * each, each), encoding.dim(),
                                  encoding.alpha())) {
      throw CallError(Code::INVALID_ARGUMENT,
                      fmt::format("row {} is not ternary with at most {} values other than 0", row,
                                  encoding.alpha()));
    }
  }
  return rows;
}

host::idface::KeyHolder ServedGallery::key_holder(const Call& call) const {
  return [this, &call](const auto& kept, auto masked) {
    call.require_caller();
    keys_.refresh(kept, masked, store_.settings().key, call.deadline());
  };
}

std::uint64_t ServedGallery::remove(std::span<const std::string> ids, const Call& call) {
  return index_->remove(ids, key_holder(call));
}

void ServedGallery::remove_template(const std::string& id, std::uint64_t number, const Call& call) {
  index_->remove_template(id, number, key_holder(call));
}

void ServedGallery::try_comparing(Search search, Deadline deadline) {
  search.trial = true;
  KeyClient::Items items = keys_.prepare(index_->perfect_matches(), deadline);
  const std::string answers = keys_.decide(items, search, deadline);
  if (answers.find('\0') == std::string::npos) return;
  throw CallError(Code::INTERNAL, "the key server takes a face and its copy for two people");
}

ServedGallery::Verified ServedGallery::verify(Bytes probes, std::span<const std::string> ids,
                                              const Call& call) {
  std::vector<bool> matches(ids.size());
  const auto decide = [&](const host::Comparisons& pairs) {
    call.require_caller();
    for (auto probe = pairs.probes.begin();
         const char answer : keys_.verify(pairs.items, call.deadline())) {
      if (answer == 1) matches[*probe] = true;
      ++probe;
    }
  };
  const auto unknown = index_->compare_claims(probes, ids, keys_.verify_batch(), decide);
  return unknown ? Verified{.unknown = unknown} : Verified{std::move(matches)};
}

// An item with a match in it. Its id is known unless several of its places are wanted.
struct ServedGallery::Candidate {
  std::optional<std::string> id;
  std::string_view item;
  std::uint64_t first_place = 0;  // in its group
};

// A tournament: the key server says which items of a batch match, and is asked for an order only
// among those and the best so far.
std::vector<std::vector<std::string>> ServedGallery::identify(Bytes probes, std::size_t top,
                                                              const Search& search,
                                                              const Call& call) {
  const std::size_t each = index_->row_bytes(), total = probes.size() / each;
  std::vector<std::vector<std::string>> found;
  while (found.size() < total) {
    std::vector<std::vector<Ranked>> best(
        std::min(index_->probes_per_pass(search.templates), total - found.size()));
    const auto round = [&](const host::Comparisons& batch) {
      call.require_caller();
      KeyClient::Items items = keys_.prepare(batch.items, call.deadline());
      const std::string answers = keys_.decide(items, search, call.deadline());
      for (std::size_t item = 0; const std::size_t probe : batch.probes) {
        std::vector<Candidate> candidates;
        for (std::size_t i = 0; i < batch.each; ++i, ++item) {
          if (answers[item] != 1) continue;
          candidates.push_back(
              {{}, format_.item(items.bytes, items.place_of(item)), i * format_.places});
          if (format_.places == 1) candidates.back().id = batch.id_at(i);
        }
        if (candidates.empty()) continue;
        for (const Ranked& one : best[probe]) candidates.push_back({one.id, one.item});
        best[probe] = merge_top_k(std::move(candidates), batch, top, search, call.deadline());
      }
    };
    index_->compare_all(probes.subspan(found.size() * each, best.size() * each),
                        keys_.search_batch(), round, [](std::uint64_t /*scanned*/) {});
    for (std::vector<Ranked>& leaders : best) {
      std::vector<std::string>& ids = found.emplace_back();
      for (Ranked& one : leaders) ids.push_back(std::move(one.id));
    }
  }
  return found;
}

std::vector<ServedGallery::Ranked> ServedGallery::merge_top_k(std::vector<Candidate> candidates,
                                                              const host::Comparisons& batch,
                                                              std::size_t top, const Search& search,
                                                              Deadline deadline) const {
  if (candidates.size() == 1 && candidates[0].id)
    return {{*candidates[0].id, std::string(candidates[0].item)}};
  // The key server breaks ties by place, or else says where they are, and then need not learn the
  // order of the ids.
  if (format_.places == 1) std::ranges::stable_sort(candidates, {}, &Candidate::id);
  std::string items;
  for (const Candidate& candidate : candidates) items += candidate.item;
  auto [order, tied] = keys_.rank(items, search, deadline);
  tied.resize(order.size());

  std::set<std::string> seen;
  std::set<std::tuple<std::size_t, std::string, std::uint32_t>> ranked;  // level, id and place
  for (std::size_t i = 0, level = 0; i < order.size() && (ranked.size() < top || tied[i]); ++i) {
    require_sound(format_.wants(items, order[i]));
    const Candidate& candidate = candidates[order[i] / format_.places];
    const auto [id, is_new] =
        seen.insert(candidate.id ? *candidate.id
                                 : batch.id_at(candidate.first_place + order[i] % format_.places));
    if (!tied[i]) ++level;
    if (is_new) ranked.emplace(level, *id, order[i]);
  }
  std::vector<Ranked> kept;
  for (const auto& [level, id, place] : ranked) {
    if (kept.size() < top) kept.push_back({id, format_.narrowed(items, place)});
  }
  return kept;
}

}  // namespace faceveil::service
