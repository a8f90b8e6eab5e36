#include "host/gallery/ranking.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace faceveil::host {

void merge(Ranking& ranking, Ranking more, std::size_t top) {
  std::ranges::move(more, std::back_inserter(ranking));
  std::ranges::sort(ranking, {}, [](const ScoredId& one) {
    return std::pair(std::string_view(one.id), -one.score);
  });
  ranking.erase(std::ranges::unique(ranking, {}, &ScoredId::id).begin(), ranking.end());
  std::ranges::stable_sort(ranking, std::greater(), &ScoredId::score);
  ranking.resize(std::min(top, ranking.size()));
}

// The key holder knows places and no ids. If the best places turn out to have too few ids among
// them, or to end within a tie, it is asked for more.
std::vector<Ranking> rank_ids(std::size_t lists, std::size_t top, const BestPlaces& best_places,
                              const std::function<std::string(std::uint64_t)>& id_at) {
  std::vector<Ranking> found(lists);
  std::vector<std::size_t> open(lists);
  std::iota(open.begin(), open.end(), 0);
  for (std::size_t most = 2 * std::min<std::size_t>(top, UINT32_MAX) + 8; !open.empty();
       most *= 8) {
    const auto hits = best_places(open, most);
    std::vector<std::size_t> again;
    for (std::size_t i = 0; i < open.size(); ++i) {
      Ranking list;
      std::set<std::string> seen;
      auto hit = hits[i].begin();
      for (; hit != hits[i].end() && (list.size() < top || hit->score == list.back().score);
           ++hit) {
        const auto [id, is_new] = seen.insert(id_at(hit->slot));
        if (is_new) list.push_back({*id, hit->score});
      }
      if (hit == hits[i].end() && hits[i].size() == most) again.push_back(open[i]);
      merge(found[open[i]], std::move(list), top);
    }
    open = std::move(again);
  }
  return found;
}

}  // namespace faceveil::host
