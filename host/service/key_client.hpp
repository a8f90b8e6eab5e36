// The gallery server's line to the key server. Threads may share it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "faceveil/gallery.hpp"
#include "host/service/batcher.hpp"
#include "host/service/protocol.hpp"
#include "host/service/rpc.hpp"

namespace faceveil::service {

// Throws CallError unless the key server's answer is sound.
void require_sound(bool sound);

// Every call throws CallError, worded for the client, unless the key server gave a sound answer.
class KeyClient {
 public:
  // `one_to_one` is asked for each batch of verify(). A caller without one has no clients.
  KeyClient(const std::string& address, const Identity& identity, const GallerySettings& settings,
            std::function<Search()> one_to_one = {});

  // A byte for each difference: 1 if it matches. This one goes with those of other threads.
  std::string verify(std::string differences, Deadline deadline);
  // The same, alone, by the threshold for that search.
  std::string decide(std::string differences, const Search& search, Deadline deadline) const;
  // Those that match, best first.
  Order rank(std::string differences, const Search& search, Deadline deadline) const;
  // The key holder's part of host/gallery/idface/masking.hpp.
  void refresh(const kernels::idface::Slots& kept, std::span<kernels::idface::Ciphertext> masked,
               const GalleryPublicKey& key, Deadline deadline) const;
  // The key server's part of endorsement.hpp.
  std::string endorse(const std::string& challenge, std::string_view envelope_key,
                      Deadline deadline) const;
  // Fails the calls under way, and all later ones.
  void close() { channel_.close(); }

 private:
  template <class Method, class Request>
  auto ask(Method method, const char* wanted, Request& request, Deadline deadline) const;

  std::function<Search()> one_to_one_;
  Channel channel_;
  std::string tag_;
  std::size_t bytes_each_, places_each_;
  Batcher batcher_;
};

}  // namespace faceveil::service
