#include "host/gallery/calibration/cohort.hpp"

#include <algorithm>
#include <utility>

#include "faceveil/fit.hpp"
#include "kernels/common/secret.hpp"

namespace faceveil::host {
namespace {

constexpr std::size_t kCohortIds = 128;

class CheckedGallery final : public Gallery {
 public:
  CheckedGallery(std::unique_ptr<Gallery> gallery, std::unique_ptr<GalleryStore> store)
      : store_(std::move(store)),
        gallery_(std::move(gallery)),
        expected_(strangers_of(gallery_->settings())),
        cohort_(*store_, kCohortIds) {}

  const GallerySettings& settings() const override { return gallery_->settings(); }
  GallerySize size() override { return gallery_->size(); }
  std::vector<Enrolled> list() override { return gallery_->list(); }
  std::uint64_t remove(std::span<const std::string> ids) override { return gallery_->remove(ids); }
  void remove_template(const std::string& id, std::uint64_t number) override {
    gallery_->remove_template(id, number);
  }
  void rename(const std::string& from, const std::string& to) override {
    gallery_->rename(from, to);
  }
  void unlock(std::span<const std::string> ids, std::span<const std::string> clients) override {
    gallery_->unlock(ids, clients);
  }

  void enroll(const Embeddings& rows, std::span<const std::string> ids,
              const GalleryProgress& progress) override {
    require_enrolment_fit(settings().encoding, expected_, rows, ids);
    gallery_->enroll(rows, ids, progress);
  }

  std::vector<Match> verify(const Embeddings& probes, std::span<const std::string> ids,
                            const MatchOptions& options) override {
    require_fit(profile_of(settings().encoding), probes);
    return checked(probes, gallery_->verify(probes, ids, options));
  }

  std::vector<Match> identify(const Embeddings& probes, const MatchOptions& options) override {
    require_fit(profile_of(settings().encoding), probes);
    return checked(probes, gallery_->identify(probes, options));
  }

 private:
  std::vector<Match> checked(const Embeddings& probes, std::vector<Match> results) {
    const auto accepted = std::ranges::find(results, true, &Match::match);
    if (!expected_ || accepted == results.end()) return results;
    cohort_.check(accepted->id, [&](std::span<const std::string> others) {
      require_strangers(*expected_, distances(probes.row(accepted->probe), others), Cohort::kWhose);
    });
    return results;
  }

  std::vector<double> distances(std::span<const float> probe, std::span<const std::string> ids) {
    kernels::SecretVector<float> copies(ids.size() * probe.size());
    for (auto out = copies.begin(); out != copies.end();) out = std::ranges::copy(probe, out).out;
    std::vector<double> all;
    for (const Match& one : gallery_->verify({copies, probe.size()}, ids, {.scores = true})) {
      all.push_back(distance_of(settings().encoding, *one.score));
    }
    return all;
  }

  std::unique_ptr<GalleryStore> store_;  // first, since the gallery uses it
  std::unique_ptr<Gallery> gallery_;
  std::optional<Strangers> expected_;
  Cohort cohort_;
};

}  // namespace

void Cohort::check(std::string_view accepted,
                   const std::function<void(std::span<const std::string>)>& check) {
  if (has_passed()) return;
  std::vector<std::string> ids = store_.sample_ids(most_);
  const std::size_t size = ids.size();
  std::erase(ids, accepted);
  while (size > passed_ && ids.size() >= kFewestAlike) {
    try {
      check(ids);
      passed_ = size;
    } catch (const UnknownId&) {
      return;  // one was removed meanwhile, so the next call tries again
    } catch (const DamagedId& error) {
      if (std::erase(ids, error.id()) == 0) throw;
    }
  }
}

std::unique_ptr<Gallery> with_fit_checks(std::unique_ptr<Gallery> gallery,
                                         std::unique_ptr<GalleryStore> store) {
  return std::make_unique<CheckedGallery>(std::move(gallery), std::move(store));
}

}  // namespace faceveil::host
