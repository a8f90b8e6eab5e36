#include "apps/bench/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "apps/bench/machine.hpp"

namespace faceveil::bench {
namespace {

using Json = nlohmann::ordered_json;

template <class T, class Get = std::identity>
Json or_null(const std::optional<T>& value, Get get = {}) {
  return value ? Json(std::invoke(get, *value)) : Json();
}

Json fields(const Row& row) {
  static const Machine kMachine = Machine::now();
  const Measurement& m = row.measured;
  Json stages;
  for (const auto& [stage, place, seconds] : m.stages) {
    stages[stage] = {{"on", place}, {"seconds_per_item", seconds}};
  }
  return {{"case", row.name},
          {"backend", name(row.backend)},
          {"hardware", row.hardware},
          {"threads", row.threads},
          {"face_pixels", or_null(row.shape, &Shape::face)},
          {"faces_per_frame", or_null(row.shape, &Shape::faces)},
          {"frames_per_batch", or_null(row.shape, &Shape::batch)},
          {"seconds_per_item", m.time.median},
          {"spread", m.time.spread},
          {"samples", m.time.samples},
          {"speedup", or_null(row.speedup)},
          {"peer", or_null(m.peer, &Measurement::Peer::name)},
          {"peer_seconds_per_item", or_null(m.peer, &Measurement::Peer::seconds)},
          {"kernel_seconds_per_item", or_null(m.kernel_seconds)},
          {"latency_seconds", or_null(m.latency_seconds)},
          {"copy_bandwidth_share", or_null(m.copy_share)},
          {"published_gpu_seconds_per_item",
           or_null(row.published ? row.published->gpu_seconds : std::nullopt)},
          {"published_cpu_seconds_per_item", or_null(row.published, &Published::cpu_seconds)},
          {"noisy", m.time.is_noisy()},
          {"stages", stages},
          {"cpu", kMachine.cpu},
          {"gpu", row.backend == Backend::Cuda ? Json(row.hardware) : Json()},
          {"version", kMachine.version},
          {"date", kMachine.date}};
}

std::string csv_cell(const Json& value) {
  if (value.is_primitive() && !value.is_string()) return value.is_null() ? "" : value.dump();
  std::ostringstream cell;
  cell << std::quoted(value.is_string() ? value.get<std::string>() : value.dump(), '"', '"');
  return cell.str();
}

struct Cell {
  std::string_view title;
  std::string text;
};

std::vector<Cell> cells(const Row& row) {
  const auto text = [](const auto& value, auto show) { return value ? show(*value) : ""; };
  const Measurement& m = row.measured;
  return {{"case", row.name},
          {"back end", fmt::format("{} ({})", name(row.backend), row.hardware)},
          {"threads", std::to_string(row.threads)},
          {"face, faces, batch",
           text(row.shape,
                [](Shape s) { return fmt::format("{}, {}, {}", s.face, s.faces, s.batch); })},
          {"per item", human_seconds(m.time.median)},
          {"spread", fmt::format("{:.1f}%{}", 100 * m.time.spread, m.time.is_noisy() ? " !" : "")},
          {"in kernels", text(m.kernel_seconds, human_seconds)},
          {"one alone", text(m.latency_seconds, human_seconds)},
          {"of link", text(m.copy_share, [](double x) { return fmt::format("{:.0f}%", 100 * x); })},
          {"speed-up", text(row.speedup, [](double x) { return fmt::format("{:.2f}×", x); })},
          {"time against", text(m.peer,
                                [&](const Measurement::Peer& peer) {
                                  return fmt::format("{:.2f}× {}", m.time.median / peer.seconds,
                                                     peer.name);
                                })},
          {"published GPU, CPU", text(row.published, [](Published p) {
             const auto show = [](double seconds) {
               return seconds < 1e-4 ? human_seconds(seconds)
                                     : fmt::format("{:g} ms", seconds * 1e3);
             };
             return (p.gpu_seconds ? show(*p.gpu_seconds) : "none") + ", " + show(p.cpu_seconds);
           })}};
}

std::size_t characters(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

std::string human_seconds(double seconds) {
  const auto [scale, unit] = seconds < 1e-6   ? std::pair{1e9, "ns"}
                             : seconds < 1e-3 ? std::pair{1e6, "µs"}
                             : seconds < 1    ? std::pair{1e3, "ms"}
                                              : std::pair{1.0, "s"};
  const double value = seconds * scale;
  return fmt::format("{:.{}f} {}", value, value < 10 ? 2 : value < 100 ? 1 : 0, unit);
}

std::string list_cases(const std::vector<Case>& cases, bool json) {
  Json array = Json::array();
  std::string text;
  for (const Case& one : cases) {
    array.push_back({{"case", one.name}, {"item", one.item}});
    text += fmt::format("{:<27}{}\n", one.name, one.item);
  }
  return json ? array.dump(2) + '\n' : text;
}

std::string as_table(const std::vector<Row>& rows) {
  std::vector<std::vector<Cell>> table(rows.size());
  std::ranges::transform(rows, table.begin(), cells);
  std::vector<std::string> lines(rows.size() + 1);
  for (std::size_t column = 0; column < table.front().size(); ++column) {
    std::size_t width = 0;
    for (const auto& line : table) width = std::max(width, characters(line[column].text));
    if (width == 0) continue;
    const std::string_view title = table.front()[column].title;
    for (std::size_t i = 0; i < lines.size(); ++i) {
      lines[i] += fmt::format("{:<{}}  ", i == 0 ? title : table[i - 1][column].text,
                              std::max(width, title.size()));
    }
  }
  for (std::string& line : lines) line.erase(line.find_last_not_of(' ') + 1);

  lines.emplace_back("\nTimes are medians, and spread is the interquartile range.");
  if (std::ranges::any_of(rows, [](const Row& row) { return row.speedup.has_value(); })) {
    lines.back() += " A speed-up is over the row above.";
  }
  if (std::ranges::any_of(rows, [](const Row& row) { return row.measured.time.is_noisy(); })) {
    lines.emplace_back(
        "A time marked ! varied too much to trust; run it again on an idle machine.");
  }
  for (const Row& row : rows) {
    std::vector<std::string> parts;
    parts.reserve(row.measured.stages.size());
    for (const auto& [stage, place, seconds] : row.measured.stages) {
      parts.push_back(fmt::format("{} {} ({})", stage, human_seconds(seconds), place));
    }
    if (parts.empty()) continue;
    lines.push_back(fmt::format("{}, {}, threads: {}: {}", row.name, name(row.backend), row.threads,
                                fmt::join(parts, ", ")));
  }
  std::set<std::string_view> sources;
  for (const Row& row : rows) {
    if (!row.published) continue;
    if (sources.empty()) lines.emplace_back("Published figures were not measured here:");
    if (sources.insert(row.published->source).second)
      lines.push_back(fmt::format("  {}", row.published->source));
  }
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

std::string as_json(const std::vector<Row>& rows) {
  Json array = Json::array();
  for (const Row& row : rows) array.push_back(fields(row));
  return array.dump(2) + '\n';
}

std::string as_csv(const std::vector<Row>& rows) {
  std::string text;
  for (const Row& row : rows) {
    std::vector<std::string> keys, values;
    const Json object = fields(row);
    for (const auto& [key, value] : object.items()) {
      keys.push_back(key);
      values.push_back(csv_cell(value));
    }
    if (text.empty()) text = fmt::format("{}\n", fmt::join(keys, ","));
    text += fmt::format("{}\n", fmt::join(values, ","));
  }
  return text;
}

}  // namespace faceveil::bench
