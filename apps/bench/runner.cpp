#include "apps/bench/runner.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>

#include "apps/common/console.hpp"
#include "apps/common/progress.hpp"
#include "faceveil/error.hpp"

namespace faceveil::bench {
namespace {

// 256 MiB of faces are 7 GiB of the paper's ciphertext.
constexpr double kMaxPlainBytes = 256 << 20;

struct Task {
  const Case* what;
  Shape shape;
};

// Why a case cannot run on this machine; empty if it can.
std::string obstacle(const Case& what) {
  if (!what.lack.empty()) return fmt::format("{} needs {}", what.name, what.lack);
  const std::size_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (what.memory_bytes <= memory / 4 * 3) return "";
  return fmt::format("{} needs {} of this machine's {}; lower --identities", what.name,
                     cli::human_bytes(what.memory_bytes), cli::human_bytes(memory));
}

std::vector<Case> all_that_fit(std::vector<Case> cases) {
  std::erase_if(cases, [](const Case& one) {
    const std::string why = obstacle(one);
    if (!why.empty()) cli::print_note("left out: " + why);
    return !why.empty();
  });
  return cases;
}

std::vector<Task> plan(const std::vector<Case>& cases, Shape base, bool sweep) {
  std::vector<Shape> shapes = {base};
  for (const Axis& axis : sweep ? sweep_axes() : std::vector<Axis>{}) {
    for (const int value : axis.values) {
      if (value != base.*axis.field) shapes.emplace_back(base).*axis.field = value;
    }
  }
  for (const auto [face, faces, batch] : shapes) {
    if (3.0 * face * face * faces * batch > kMaxPlainBytes) {
      throw UsageError(fmt::format(
          "{} frames of {} faces of {} pixels pass the limit of 256 MiB; lower --batch or --faces",
          batch, faces, face));
    }
  }
  std::vector<Task> tasks;
  for (const Case& what : cases) {
    for (const Shape shape : what.has_shape ? shapes : std::vector{base}) {
      tasks.push_back({&what, shape});
    }
  }
  return tasks;
}

Row run_task(Engine& engine, const Task& task, Settings settings) {
  Row row = {.name = task.what->name,
             .backend = engine.backend(),
             .hardware = engine.hardware(),
             .threads = engine.threads()};
  settings.shape = task.shape;
  try {
    row.measured = task.what->run(engine, settings);
  } catch (const Error& error) {
    throw Error(fmt::format("{} on {}: {}", row.name, row.hardware, error.what()));
  }
  if (engine.backend() != row.backend) {
    throw Error(fmt::format("the GPU failed during {}, so there is no time for it", row.name));
  }
  row.hardware = row.measured.hardware.value_or(row.hardware);
  if (task.what->has_shape) row.shape = task.shape;
  if (!row.shape || task.shape.face == Shape{}.face) row.published = task.what->published;
  return row;
}

}  // namespace

std::vector<Case> select(const std::vector<Case>& all, const std::vector<std::string>& wanted) {
  if (wanted.empty()) return all_that_fit(all);
  std::vector<Case> chosen;
  for (const std::string& name : wanted) {
    const std::string pattern = name.find('/') == std::string::npos ? name + "/*"
                                : name.ends_with('/')               ? name + "*"
                                                                    : name;
    bool found = false;
    for (const Case& one : all) {
      if (fnmatch(pattern.c_str(), one.name.c_str(), FNM_CASEFOLD) != 0) continue;
      found = true;
      if (const std::string why = obstacle(one); !why.empty()) throw UsageError(why);
      if (std::ranges::count(chosen, one.name, &Case::name) == 0) chosen.push_back(one);
    }
    if (!found)
      throw UsageError(fmt::format(
          "there is no case '{}'; --list names them, and those of the detectors need --data",
          name));
  }
  return chosen;
}

const std::vector<Axis>& sweep_axes() {
  static const std::vector<Axis> kAxes = {
      {"Face size, pixels a side", &Shape::face, {24, 48, 96, 190, 384}},
      {"Faces per frame", &Shape::faces, {1, 2, 4, 8, 16, 32}},
      {"Frames per batch", &Shape::batch, {1, 2, 4, 8, 16}}};
  return kAxes;
}

std::vector<Row> run(const std::vector<Case>& cases, const cli::CommonOptions& options,
                     const Settings& settings, bool sweep) {
  const std::vector<Task> tasks = plan(cases, settings.shape, sweep);
  std::vector<std::vector<Row>> by_task(tasks.size());
  const auto run_all = [&](Engine& engine) {
    cli::ProgressBar bar(fmt::format("{}, threads: {}", engine.hardware(), engine.threads()),
                         "cases", options.quiet);
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      bar.update(i, tasks.size());
      if (tasks[i].what->is_cpu_only && engine.backend() == Backend::Cuda) continue;
      by_task[i].push_back(run_task(engine, tasks[i], settings));
    }
  };

  // One engine at a time, since the smallest thread limit holds for all.
  Backend backend{};
  int threads = 0;
  {
    Engine engine(options.engine());
    backend = engine.backend();
    threads = engine.threads();
    run_all(engine);
  }
  const bool on_gpu = backend == Backend::Cuda;
  if (on_gpu || (options.threads == 0 && threads > 1)) {
    Engine baseline({.backend = on_gpu ? Backend::Simd : backend, .threads = on_gpu ? threads : 1});
    run_all(baseline);
    for (std::vector<Row>& pair : by_task) {
      if (pair.size() < 2) continue;
      pair[0].speedup = pair[1].measured.time.median / pair[0].measured.time.median;
    }
  }

  std::vector<Row> rows;
  for (const std::vector<Row>& some : by_task) rows.insert(rows.end(), some.rbegin(), some.rend());
  return rows;
}

}  // namespace faceveil::bench
