// A scene's planes on a card. The network reads them there, and the host fetches the little that
// the tracker looks at.
#pragma once

#include <list>
#include <map>
#include <opencv2/core.hpp>
#include <optional>

#include "host/picture/pyramid.hpp"

namespace faceveil {

// Calls throw DeviceError.
class CardPlanes {
 public:
  struct Window {
    int plane, level;
    cv::Rect rect;  // inside that level, and not empty
  };

  // Starts fetching an overview, which has all that is needed of the picture and of large faces.
  CardPlanes(host::Timeline& timeline, const Surface& surface);

  host::Timeline& timeline() const { return plain_.timeline(); }

  // Starts fetching those that the overview lacks.
  void expect(std::vector<Window> windows);
  // The whole level, of which only that window is sure to be filled.
  cv::Mat pixels(const Window& window);

  // Enhanced, if the picture needs that.
  host::picture::Pyramid& for_network(bool full_range);

 private:
  struct Mirror {
    cv::Mat pixels;
    std::vector<cv::Rect> filled;
    int misses = 0;
  };
  struct Fetch {
    std::vector<Window> windows;
    host::Download download;
  };

  int overview_level(int plane) const;
  Window all_of(int plane, int level) const;
  bool has(const Window& window);
  void fetch(std::vector<Window> windows, bool survey = false);
  void collect_oldest();

  host::picture::Pyramid plain_;
  std::optional<host::picture::Pyramid> enhanced_;
  bool is_judged_ = false;
  std::vector<host::picture::SurveyPoint> survey_;
  std::map<std::pair<int, int>, Mirror> mirrors_;
  std::list<Fetch> fetches_;
};

}  // namespace faceveil
