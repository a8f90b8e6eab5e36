// Searches by the key holder. Decrypting both sides gives the same distance as decrypting their
// difference, and takes one decryption for each row and probe instead of one for each pair.
#include <fmt/format.h>
#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

#include "host/gallery/hamming/templates.hpp"
#include "host/gallery/top_k.hpp"
#include "host/runtime/in_flight_queue.hpp"

namespace faceveil {

using host::TopK;
using Bytes = std::span<const std::uint8_t>;

class ResidentGallery::Impl {
 public:
  Impl(const TemplateMatcher& matcher, std::vector<std::uint8_t> encrypted,
       std::vector<std::uint64_t> owners)
      : matcher_(matcher.impl()),
        shape_(host::shape_of(matcher_.format)),
        encrypted_(std::move(encrypted)),
        owners_(std::move(owners)),
        rows_(host::count_encrypted(matcher_.format, encrypted_, "gallery's rows")) {
    if (rows_ > std::numeric_limits<std::uint32_t>::max()) {
      throw Error("a gallery must have fewer than 2^32 rows");
    }
    if (!owners_.empty() && owners_.size() != rows_) {
      throw Error(fmt::format("there are {} owners for {} rows", owners_.size(), rows_));
    }
    gpus().attempt(0, [&] { spread_over_gpus(); });
  }

  std::size_t rows() const { return rows_; }

  Neighbours search(Bytes probes, std::size_t top, std::uint32_t threshold) const {
    if (top == 0) throw UsageError("a search must ask for at least one neighbour");
    const auto plain = host::decrypt_blocks(matcher_, probes, "probes");
    if (rows_ == 0 || plain.empty()) return {};
    top = std::min(top, rows_);
    std::vector<TopK> lists(plain.size() / shape_.plain_bytes(), TopK(top, owners_));
    constexpr double kCpuSecondsPerPair = 2e-9;
    const double cpu_seconds =
        host::TemplateCipher::cpu_seconds({kernels::mlwe::TemplateWork::Decrypt, shape_, rows_}) +
        kCpuSecondsPerPair * static_cast<double>(rows_ * lists.size());
    if (!gpus().attempt(cpu_seconds, [&] { search_on_gpus(plain, top, threshold, lists); })) {
      std::ranges::fill(lists, TopK(top, owners_));
      search_on_cpu(plain, threshold, lists);
    }

    Neighbours found;
    for (TopK& list : lists) {
      const auto best = list.best();
      found.per_probe = best.size();
      found.all.insert(found.all.end(), best.begin(), best.end());
    }
    return found;
  }

 private:
  const host::Offload<host::DeviceTemplateKey>& gpus() const { return matcher_.cipher->on_gpus(); }

  void spread_over_gpus() const {
    const std::lock_guard lock(mutex_);
    while (spread_ < rows_) {
      const host::DeviceTemplateKey& key = *gpus().all()[slabs_.size() % gpus().all().size()];
      const std::size_t count = std::min(key.most_rows(shape_), rows_ - spread_);
      slabs_.try_emplace(spread_, key, slab(spread_, count));
      spread_ += count;
    }
  }

  host::Slab slab(std::size_t first, std::uint32_t count) const {
    const auto owner = [&](std::uint32_t row) {
      return owners_.empty() ? row : owners_[first + row];
    };
    std::vector<std::uint32_t> order(count), index;
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, owner);
    for (std::uint32_t i = 0; i <= count; ++i) {
      if (i == 0 || i == count || owner(order[i]) != owner(order[i - 1])) index.push_back(i);
    }
    const std::uint32_t starts = index.size();
    for (std::uint32_t& start : index) start += starts;
    index.insert(index.end(), order.begin(), order.end());
    return {
        .shape = shape_,
        .sealed =
            Bytes(encrypted_).subspan(first * shape_.sealed_bytes(), count * shape_.sealed_bytes()),
        .rows = count,
        .owners = starts - 1,
        .index = std::move(index)};
  }

  // The best owners of the whole gallery are among the best of each slab.
  void search_on_gpus(Bytes probes, std::size_t top, std::uint32_t threshold,
                      std::vector<TopK>& lists) const {
    using kernels::mlwe::Nearest;
    spread_over_gpus();
    host::BufferPool& pool = gpus().scheduler().pool(host::Contents::Secret);
    const host::Buffer pinned = pool.take(probes.size());
    std::ranges::copy(probes, pinned.data());
    host::InFlightQueue queue(gpus().all().size());
    for (const auto& entry : slabs_) {
      const std::uint32_t wanted = std::min<std::size_t>(top, entry.second.owners());
      constexpr std::size_t kMostResults = 1 << 20;
      const std::size_t most = (kMostResults + wanted - 1) / wanted, each = shape_.plain_bytes();
      for (std::size_t first = 0; first < lists.size(); first += most) {
        const std::size_t count = std::min(most, lists.size() - first);
        const auto offer = [=, &lists, first_row = entry.first](const host::Buffer& out) {
          for (std::size_t i = 0; i < count * wanted; ++i) {
            const Nearest& found = out.as<Nearest>()[i];
            lists[first + i / wanted].offer(
                {first_row + found.row, found.distance, found.match != 0});
          }
        };
        queue.add({.out = pool.take(count * wanted * sizeof(Nearest)), .on_complete = offer},
                  [&](const host::InFlightQueue::Staging& staging) {
                    return entry.second.search(pinned.span().subspan(first * each, count * each),
                                               wanted, threshold, staging.out.as<Nearest>());
                  });
      }
    }
    queue.complete_all();
  }

  // `lists` starts empty.
  void search_on_cpu(Bytes probes, std::uint32_t threshold, std::vector<TopK>& lists) const {
    // A tile of plain rows stays in the first-level cache while every probe passes over it.
    const std::size_t each = shape_.plain_bytes(), tile = std::max<std::size_t>(8, 16384 / each);
    const kernels::mlwe::CpuTemplateCipher& cipher = matcher_.cipher->on_cpu();
    tbb::enumerable_thread_specific<std::vector<TopK>> by_thread(lists);
    tbb::parallel_for(std::size_t{0}, rows_, tile, [&](std::size_t start) {
      const std::size_t count = std::min(tile, rows_ - start);
      kernels::SecretVector<std::uint8_t> plain(count * each);
      kernels::SecretVector<std::uint32_t> distances(count);
      cipher.run({kernels::mlwe::TemplateWork::Decrypt, shape_, count,
                  &encrypted_[start * shape_.sealed_bytes()], nullptr, plain.data()});
      const std::uint8_t* probe = probes.data();
      for (TopK& list : by_thread.local()) {
        cipher.hamming(shape_, std::exchange(probe, probe + each), plain.data(), count,
                       distances.data());
        // The key holder may learn distances, and ranking them is not constant in time.
        kernels::declassify(distances.data(), count * sizeof distances[0]);
        for (std::size_t i = 0; i < count; ++i) {
          if (distances[i] > list.farthest()) continue;
          list.offer(
              {static_cast<std::uint32_t>(start + i), distances[i], distances[i] <= threshold});
        }
      }
    });
    for (std::vector<TopK>& partial : by_thread) {
      for (std::size_t probe = 0; probe < lists.size(); ++probe) {
        for (const Neighbour& row : partial[probe].best()) lists[probe].offer(row);
      }
    }
  }

  TemplateMatcher::Impl matcher_;
  kernels::mlwe::TemplateShape shape_;
  std::vector<std::uint8_t> encrypted_;
  std::vector<std::uint64_t> owners_;
  std::size_t rows_;
  mutable std::mutex mutex_;
  mutable std::size_t spread_ = 0;                           // the rows that are in slabs
  mutable std::map<std::uint32_t, host::DeviceSlab> slabs_;  // by their first row
};

ResidentGallery::ResidentGallery(const TemplateMatcher& matcher,
                                 std::vector<std::uint8_t> encrypted,
                                 std::vector<std::uint64_t> owners)
    : impl_(std::make_shared<const Impl>(matcher, std::move(encrypted), std::move(owners))) {}

std::size_t ResidentGallery::rows() const { return impl_->rows(); }

Neighbours ResidentGallery::search(Bytes probes, std::size_t top, std::uint32_t threshold) const {
  return impl_->search(probes, top, threshold);
}

}  // namespace faceveil
