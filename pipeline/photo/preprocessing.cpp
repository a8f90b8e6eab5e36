#include "pipeline/photo/preprocessing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "faceveil/error.hpp"
#include "host/base/csv.hpp"

namespace faceveil {
namespace {

using Crop = Preprocessing::Crop;
using PerChannel = std::array<float, 3>;

constexpr int kMinSide = 16, kMaxSide = 1024;

struct Preset {
  std::string_view name;
  Preprocessing settings;
  std::optional<double> similarity;  // docs/photos.md says where each comes from
};

constexpr PerChannel all(float value) { return {value, value, value}; }

constexpr Preset kPresets[] = {
    {"sface", {}, 0.5},
    {"arcface", {.mean = all(127.5), .deviation = all(127.5)}, std::nullopt},
    {"facenet",
     {.crop = Crop::Framed,
      .width = 160,
      .height = 160,
      .margin = 16,
      .mean = all(127.5),
      .deviation = all(128)},
     0.6}};

[[noreturn]] void reject(std::string_view part, std::string_view advice) {
  throw UsageError(fmt::format("`preprocess`: {:?} {}", part, advice));
}

std::vector<std::string> split(std::string_view text, char separator) {
  const std::optional<host::Row> row = host::RowReader(text, separator).next();
  return row ? row->cells : std::vector<std::string>();
}

// Between `separator`s: `Count` of them, or one that stands for all.
template <class T, std::size_t Count>
std::array<T, Count> numbers(std::string_view setting, std::string_view value, char separator,
                             double min, double max, std::string_view advice) {
  const std::vector<std::string> cells = split(value, separator);
  if ((cells.size() != 1 && cells.size() != Count) || value.ends_with(separator)) {
    reject(setting, advice);
  }
  std::array<T, Count> values{};
  for (std::size_t index = 0; index < Count; ++index) {
    const double number = host::parse_number(cells[index % cells.size()]).value_or(NAN);
    const bool fits = number >= min && number <= max;
    if (!fits || (std::is_integral_v<T> && number != std::floor(number))) reject(setting, advice);
    values[index] = static_cast<T>(number);
  }
  return values;
}

// Returns the key.
std::string take_setting(std::string_view setting, Preprocessing& result) {
  const std::size_t equals = setting.find('=');
  std::string key(host::trimmed(setting.substr(0, equals)));
  const std::string_view value = host::trimmed(setting.substr(equals + 1));
  const auto is_second = [&](std::string_view first, std::string_view second) {
    if (value != first && value != second) {
      reject(setting, fmt::format("must be {} or {}", first, second));
    }
    return value == second;
  };
  if (key == "crop") {
    result.crop = is_second("aligned", "box") ? Crop::Framed : Crop::Aligned;
  } else if (key == "size") {
    const auto [width, height] = numbers<int, 2>(setting, value, 'x', kMinSide, kMaxSide,
                                                 "must be N or WxH, from 16 to 1024 pixels");
    result.width = width;
    result.height = height;
  } else if (key == "margin") {
    result.margin = numbers<int, 1>(setting, value, '/', 0, kMaxSide, "must be whole pixels")[0];
  } else if (key == "order") {
    result.rgb = is_second("bgr", "rgb");
  } else if (key == "mean") {
    result.mean = numbers<float, 3>(setting, value, '/', 0, 255, "must be N or A/B/C, 0 to 255");
  } else if (key == "std") {
    result.deviation =
        numbers<float, 3>(setting, value, '/', 1e-3, 1e3, "must be N or A/B/C, 0.001 to 1000");
  } else if (key == "layout") {
    result.channels_last = is_second("nchw", "nhwc");
  } else {
    reject(setting, "is none of crop, size, margin, order, mean, std and layout");
  }
  return key;
}

std::string text_of(const PerChannel& values) {
  if (values == all(values[0])) return fmt::to_string(values[0]);
  return fmt::to_string(fmt::join(values, "/"));
}

}  // namespace

Preprocessing Preprocessing::parse(std::string_view text) {
  const std::vector<std::string> parts = split(host::lower_case(text), ',');
  Preprocessing result;
  bool has_preset = false;
  std::set<std::string> given;
  for (const std::string& part : parts) {
    if (part.find('=') != std::string::npos) {
      if (!given.insert(take_setting(part, result)).second) reject(part, "repeats a setting");
      continue;
    }
    const auto* preset = std::ranges::find(kPresets, part, &Preset::name);
    if (preset == std::end(kPresets) || &part != &parts.front()) {
      reject(part,
             "is not KEY=VALUE, nor a leading sface, arcface or facenet; numbers take a decimal "
             "point, and those of three channels go as A/B/C");
    }
    result = preset->settings;
    has_preset = true;
  }
  // A wrong guess would not fail, but only match badly.
  for (const char* key : {"crop", "size", "order", "mean", "std"}) {
    if (!has_preset && !given.contains(key)) {
      reject(text, fmt::format("lacks {}=; state crop, size, order, mean and std, or start with "
                               "sface, arcface or facenet",
                               key));
    }
  }
  if (result.crop == Crop::Aligned) {
    if (given.contains("margin")) reject(text, "has a margin, which goes with crop=box");
    result.margin = 0;
  }
  if (3 * result.margin > std::min(result.width, result.height)) {
    reject(text, "has a margin of more than a third of its size");
  }
  return result;
}

std::string Preprocessing::text() const {
  return fmt::format("crop={},size={}x{},order={},mean={},std={},layout={}",
                     crop == Crop::Framed ? fmt::format("box,margin={}", margin) : "aligned", width,
                     height, rgb ? "rgb" : "bgr", text_of(mean), text_of(deviation),
                     channels_last ? "nhwc" : "nchw");
}

std::optional<double> Preprocessing::cautious_similarity() const {
  const auto* preset = std::ranges::find(kPresets, *this, &Preset::settings);
  return preset == std::end(kPresets) ? std::nullopt : preset->similarity;
}

}  // namespace faceveil
