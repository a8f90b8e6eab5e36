#include "host/service/keyed_gallery.hpp"

#include <utility>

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

// Reading it all takes long, so a verdict stands until the file changes.
void KeyedGallery::check_file() {
  const auto written = last_write_time(site_.path);
  if (suspect_.exchange(false) ? damaged_at_ != written : damaged_at_ && damaged_at_ != written) {
    try {
      check_gallery(site_.engine, site_.path);
      damaged_at_.reset();
    } catch (const Refused& error) {
      damaged_at_ = written;
      damage_ = error.what();
    }
  }
  if (damaged_at_) throw Refused(damage_);
}

void KeyedGallery::check_health() {
  auto tried = std::exchange(tried_at_, std::nullopt);
  served_.index().check_health();
  check_file();
  attempts_.check_health();
  keys_.check_ready({.templates = 1}, Clock::now() + kWatchTimeout);
  if (const auto now = std::chrono::steady_clock::now(); !tried || now - *tried > kTrialInterval) {
    served_.try_comparing(Clock::now() + kWatchTimeout);
    tried = now;
  }
  tried_at_ = tried;
}

}  // namespace faceveil::service
