#include <utility>

#include "host/service/attempt_limiter.hpp"
#include "host/service/client.hpp"

namespace faceveil {

using host::Budget;

struct AttemptBudgets::Impl {
  Impl(const std::filesystem::path& gallery, std::string name, const GalleryLimits& limits)
      : client{std::move(name)}, file(gallery), limiter(file, limits) {}

  void precheck(Budget budget, std::span<const std::string> ids) {
    service::translated(file.name(), [&] { limiter.precheck(client, budget, ids); });
  }

  void count(Budget budget, const service::AttemptLimiter::Attempt& attempt) {
    service::translated(file.name(), [&] {
      const auto counted = limiter.count(client, budget, {&attempt, 1});
      if (counted.refusal) throw service::CallError(*counted.refusal);
    });
  }

  service::Peer client;
  host::GalleryFile file;
  service::AttemptLimiter limiter;
};

AttemptBudgets::AttemptBudgets(const std::filesystem::path& gallery, std::string client,
                               const GalleryLimits& limits)
    : impl_(std::make_unique<Impl>(gallery, std::move(client), limits)) {}

AttemptBudgets::~AttemptBudgets() = default;

bool AttemptBudgets::verify(Gallery& gallery, const Embeddings& probe, const std::string& id) {
  const std::string claim = canonical_id(id, IdUse::Lookup);
  impl_->precheck(Budget::ClientFailures, {&claim, 1});
  try {
    const bool match = gallery.verify(probe, {&claim, 1}, {}).front().match;
    impl_->count(Budget::ClientFailures, {claim, !match});
    return match;
  } catch (const UnknownId&) {
    impl_->count(Budget::ClientFailures, {.failed = true});
    throw;
  }
}

std::vector<std::string> AttemptBudgets::identify(Gallery& gallery, const Embeddings& probe,
                                                  MatchOptions options) {
  if (probe.rows() != 1) throw UsageError("an attempt is one probe");
  impl_->precheck(Budget::ClientMisses, {});
  const std::size_t top = std::exchange(options.top, service::ids_to_seek(options.top));
  std::vector<std::string> ids;
  for (Match& one : gallery.identify(probe, options)) {
    if (one.match) ids.push_back(std::move(one.id));
  }
  impl_->count(Budget::ClientMisses, service::search_attempt(ids, top));
  return ids;
}

}  // namespace faceveil
