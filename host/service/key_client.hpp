// The gallery server's line to the key server. Threads may share it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "faceveil/gallery.hpp"
#include "host/gallery/hamming/masked_protocol.hpp"
#include "host/service/batcher.hpp"
#include "host/service/protocol.hpp"
#include "host/service/rpc.hpp"
#include "matching.pb.h"

namespace faceveil::service {

// Throws CallError unless the key server's answer is sound.
void require_sound(bool sound);

// Every call throws CallError, worded for the client, unless the key server gave a sound answer.
class KeyClient {
 public:
  // `one_to_one` is asked for each batch of verify(). A caller without one has no clients.
  KeyClient(Engine& engine, const Channel& channel, const GallerySettings& settings,
            Protocol protocol, std::function<Search()> one_to_one = {});

  // The most differences for a call of verify(), and for one of prepare().
  std::size_t verify_batch() const;
  std::size_t search_batch() const;

  // A byte for each difference: 1 if it matches. This one goes with those of other threads.
  std::string verify(std::string differences, Deadline deadline);

  // What the key server decides on: the differences, or under the masked protocol their distances.
  struct Items {
    std::size_t place_of(std::size_t index) const { return places.empty() ? index : places[index]; }

    std::string bytes;
    std::vector<std::uint32_t> places;  // where each lies, if they are shuffled
  };
  Items prepare(std::string differences, Deadline deadline) const;
  const host::ItemFormat& item_format() const { return items_; }
  // A byte for each difference, by the threshold for that search. The items are only lent.
  std::string decide(Items& items, const Search& search, Deadline deadline) const;
  // An empty question, which tries the key server's certificate, key, protocol and threshold.
  void check_ready(const Search& search, Deadline deadline) const;
  // Those that match, best first.
  Order rank(std::string items, const Search& search, Deadline deadline) const;

  // Templates under Kyber or Saber, encrypted for `key` instead. The key server sees them masked.
  void rekey(std::span<const std::uint8_t> old, std::span<std::uint8_t> out,
             const GalleryPublicKey& key, Deadline deadline) const;
  // The key holder's part of host/gallery/idface/masking.hpp.
  void refresh(const kernels::idface::Slots& kept, std::span<kernels::idface::Ciphertext> masked,
               const GalleryPublicKey& key, Deadline deadline) const;
  // The key server's part of endorsement.hpp.
  std::string endorse(const std::string& challenge, std::string_view envelope_key,
                      Deadline deadline) const;

 private:
  template <class Method, class Request>
  auto ask(Method method, const char* wanted, Request& request, Deadline deadline) const;

  template <class Request>
  Request question(std::string items, const Search& search) const;
  std::string refreshed(v1::RefreshRequest request, const GalleryPublicKey& key, std::size_t bytes,
                        Deadline deadline) const;

  Engine& engine_;
  const Channel& channel_;
  const GallerySettings& settings_;
  std::function<Search()> one_to_one_;
  bool masked_;
  std::string tag_;
  host::ItemFormat differences_, items_;
  mutable std::mutex unmasker_mutex_;
  mutable std::shared_ptr<const host::Unmasker> unmasker_;  // once the key server has sent its key
  Batcher batcher_;
};

}  // namespace faceveil::service
