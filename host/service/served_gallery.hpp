// The gallery server's searches. Its key holder gives only decisions and an order, never a score.
// Threads may share it.
#pragma once

#include "host/gallery/index.hpp"
#include "host/service/envelope.hpp"
#include "host/service/key_client.hpp"

namespace faceveil::service {

class ServedGallery {
 public:
  using Bytes = std::span<const std::uint8_t>;

  // `store` has `path` open.
  ServedGallery(Engine& engine, const std::filesystem::path& path, GalleryStore& store,
                KeyClient& keys);

  host::Index& index() { return *index_; }

  // To which clients seal their rows. Empty if they encrypt them to the gallery's key.
  Bytes envelope_key() const { return envelopes_ ? Bytes(envelopes_->public_key()) : Bytes(); }

  struct Rows {
    std::size_t count = 0;
    kernels::SecretVector<std::uint8_t> bytes;
  };
  // A request's templates or probes. Throws CallError unless they are sound rows of `encoding`.
  Rows receive(std::string_view sent, const Encoding& encoding) const;

  std::uint64_t remove(std::span<const std::string> ids, const Call& call);
  void remove_template(const std::string& id, std::uint64_t number, const Call& call);

  // Throws CallError unless faces that are the same would match.
  void try_comparing(Search search, Deadline deadline);

  struct Verified {
    std::vector<bool> matches;           // none if an id is unknown
    std::optional<std::size_t> unknown;  // the first such probe
  };
  // There is an id for each probe.
  Verified verify(Bytes probes, std::span<const std::string> ids, const Call& call);

  // For each probe, the `top` best ids that match.
  std::vector<std::vector<std::string>> identify(Bytes probes, std::size_t top,
                                                 const Search& search, const Call& call);

 private:
  host::idface::KeyHolder key_holder(const Call& call) const;

  // An id that is among a probe's best so far, and the comparison that shows it.
  struct Ranked {
    std::string id, item;
  };
  struct Candidate;
  std::vector<Ranked> merge_top_k(std::vector<Candidate> candidates, const host::Comparisons& batch,
                                  std::size_t top, const Search& search, Deadline deadline) const;

  const GalleryStore& store_;
  KeyClient& keys_;
  const host::ItemFormat& format_;
  std::unique_ptr<host::Index> index_;
  // Under idface the server encrypts the templates itself: a client's ciphertext could hold
  // anything in the slots of other people, and nobody without the key could tell.
  std::optional<EnvelopeOpener> envelopes_;
};

}  // namespace faceveil::service
