// faceveil-bench: how fast the engine runs on this machine.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <fstream>

#include "apps/bench/haar_scene.hpp"
#include "apps/bench/plot.hpp"
#include "apps/bench/report.hpp"
#include "apps/bench/runner.hpp"
#include "apps/common/console.hpp"
#include "faceveil/error.hpp"
#include "faceveil/files.hpp"

namespace faceveil::bench {
namespace {

namespace fs = std::filesystem;

struct Request {
  cli::CommonOptions common;
  std::vector<std::string> cases;
  Settings settings;
  bool list = false, csv = false, sweep = false, force = false;
  fs::path plot;
};

std::optional<Request> parse(int argc, const char* const* argv) {
  Request request;
  Shape& shape = request.settings.shape;
  CLI::App app("Measures faceveil's kernels, and checks their results.", "faceveil-bench");
  app.footer(
      "Examples:\n"
      "  faceveil-bench\n"
      "  faceveil-bench encrypt/newhope1024 ntt --threads 1 --json\n"
      "  faceveil-bench --backend cuda --plot sweep.svg --csv > sweep.csv");
  app.add_option("CASE", request.cases,
                 "A case, a family such as 'ntt', or a pattern (default: all)");
  app.add_flag("--list", request.list, "Name the cases");
  cli::add_common_options(app, request.common);
  app.add_flag("--csv", request.csv, "Print the result as CSV")->excludes("--json", "--list");
  const auto add_number = [&](const char* flag, int& value, int most, const char* help) {
    return app.add_option(flag, value, fmt::format("{} (default: {})", help, value))
        ->check(CLI::Range(1, most).description(""))
        ->type_name("N");
  };
  add_number("--face", shape.face, 4096, "Pixels a side");
  const CLI::Option* faces = add_number("--faces", shape.faces, 4096, "Faces per frame");
  const CLI::Option* batch = add_number("--batch", shape.batch, 256, "Frames in flight at once");
  app.add_flag("--sweep", request.sweep, "Vary each of those three in turn");
  app.add_option("--plot", request.plot, "Draw the sweep")->type_name("FILE.svg");
  app.add_flag("--force", request.force, "Overwrite the plot");
  app.add_option("--templates", request.settings.templates,
                 "Templates in a batch (default: 2048; on a GPU 65536)")
      ->check(CLI::Range(1, 1 << 18).description(""))
      ->type_name("N");
  app.add_option("--identities", request.settings.identities,
                 "Templates that the identify cases search, 4 kB each (default: 1000000)")
      ->check(CLI::Range(1, 1 << 28).description(""))
      ->type_name("N");
  app.add_option("--seconds", request.settings.seconds, "Time for each figure (default: 0.5)")
      ->check(CLI::Range(0.0, 3600.0).description(""))
      ->type_name("S");
  fs::path& data = request.settings.data;
  app.add_option("--data", data, "The frame and cascade of the detect cases (default: installed)")
      ->check(CLI::ExistingDirectory.description(""))
      ->type_name("FOLDER");
  if (!cli::parse_arguments(app, argc, argv)) return std::nullopt;

  if (data.empty()) data = fs::read_symlink("/proc/self/exe").parent_path() / "../share/faceveil";
  request.sweep = request.sweep || !request.plot.empty();
  if (request.sweep && request.cases.empty()) request.cases = {"*crypt/newhope1024"};
  // The reference gains nothing from a batch, and would take minutes over one.
  if (request.common.backend == Backend::Reference) {
    if (faces->empty()) shape.faces = 1;
    if (batch->empty()) shape.batch = 1;
  }
  return request;
}

// Before the measurements, so that they are not lost to a slip in the name.
void check_plot_path(const Request& request) {
  const std::string name = request.plot.string();
  if (CLI::detail::to_lower(request.plot.extension().string()) != ".svg") {
    throw UsageError(fmt::format("{}: the plot is an SVG picture, so end its name in .svg", name));
  }
  check_replaceable(request.plot, request.force, {});
  if (!fs::is_directory(fs::absolute(request.plot).parent_path())) {
    throw Error(fmt::format("{}: there is no such folder", name));
  }
}

void serve(const Request& request) {
  std::vector<Case> all = newhope_cases();
  all.push_back(mlkem_case());
  std::ranges::move(template_cases(), std::back_inserter(all));
  std::ranges::move(idface_cases(request.settings.identities), std::back_inserter(all));
  std::ranges::move(search_cases(), std::back_inserter(all));
  if (HaarScene::exists(request.settings.data)) {
    std::ranges::move(detection_cases(), std::back_inserter(all));
    std::ranges::move(video_cases(), std::back_inserter(all));
  }
  const std::vector<Case> cases = select(all, request.cases);
  if (request.list) {
    fmt::print("{}", list_cases(cases, request.common.json));
    return;
  }
  if (request.sweep && std::ranges::count(cases, true, &Case::has_shape) == 0) {
    throw UsageError("only the encrypt and decrypt cases have a sweep");
  }
  if (!request.plot.empty()) check_plot_path(request);

  const std::vector<Row> rows = run(cases, request.common, request.settings, request.sweep);
  fmt::print("{}", request.common.json ? as_json(rows)
                   : request.csv       ? as_csv(rows)
                                       : as_table(rows));
  if (request.plot.empty()) return;
  write_output(request.plot, plot_sweep(rows, request.settings.shape), request.force);
}

}  // namespace
}  // namespace faceveil::bench

int main(int argc, char** argv) {
  using namespace faceveil;
  return cli::run_guarded([&] {
    if (const auto request = bench::parse(argc, argv)) bench::serve(*request);
    return cli::ExitCode::Done;
  });
}
