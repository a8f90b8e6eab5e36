#include "host/service/keyed_gallery.hpp"

#include <utility>

#include "host/gallery/idface/column_file.hpp"

namespace faceveil::service {
namespace {

constexpr std::chrono::seconds kWatchTimeout{3};
// Each trial is a line in the key server's log, as all that it decrypts must be.
constexpr std::chrono::minutes kTrialInterval{1};

}  // namespace

KeyedGallery::KeyedGallery(const Site& site)
    : site_(site),
      store_(site.path, site.on_damage),
      file_(site.path),
      keys_(site.engine, site.key_server, store_.settings(), site.protocol,
            [this] {
              return Search{.gallery_threshold = threshold_for(*file_.current_settings(), {})};
            }),
      served_(site.engine, site.path, store_, keys_),
      attempts_(file_, site.limits),
      calls_(store_, file_, served_, keys_, attempts_, site.log, site.meter, site.limits) {}

bool KeyedGallery::has_another_key() const {
  try {
    store_.current_settings();
    return false;
  } catch (const host::KeyChanged&) {
    return true;
  } catch (const Error&) {
    return false;  // the calls and the health check say what is wrong
  }
}

// Reading it all takes long, so a verdict stands until the files change.
void KeyedGallery::check_file() {
  const std::uint64_t damaged = store_.times_damaged();
  const bool may_all_be_damaged = std::exchange(times_damaged_, damaged) != damaged &&
                                  store_.size().templates <= host::idface::kN;
  if (!suspect_.exchange(false) && !may_all_be_damaged && damage_.empty()) return;
  std::error_code no_columns;
  const auto written = std::max(last_write_time(site_.path),
                                last_write_time(host::columns_path(site_.path), no_columns));
  if (checked_at_ != written) {
    try {
      const auto [size, faults] = check_gallery(site_.engine, site_.path);
      const bool none_is_left = !faults.empty() && faults.size() >= size.templates;
      damage_ = none_is_left ? "all its templates are damaged; restore a backup" : "";
    } catch (const Refused& error) {
      damage_ = error.what();
    }
    checked_at_ = written;
  }
  if (!damage_.empty()) throw Refused(damage_);
}

void KeyedGallery::check_health() {
  auto tried = std::exchange(tried_at_, std::nullopt);
  served_.index().check_health();
  check_file();
  attempts_.check_health();
  // A gallery with no threshold for verifications may be meant for searches alone.
  const Search search = {.templates = file_.current_settings()->thresholds.verify() ? 0U : 1U};
  keys_.check_ready(search, Clock::now() + kWatchTimeout);
  if (const auto now = std::chrono::steady_clock::now(); !tried || now - *tried > kTrialInterval) {
    served_.try_comparing(search, Clock::now() + kWatchTimeout);
    tried = now;
  }
  tried_at_ = tried;
}

}  // namespace faceveil::service
