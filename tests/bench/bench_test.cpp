// What the benchmark tool prints and refuses. No test depends on how long anything takes.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "apps/bench/timing.hpp"
#include "tests/support/files.hpp"
#include "tests/support/process.hpp"

namespace faceveil::test {
namespace {

using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

class Bench : public ::testing::Test {
 protected:
  Outcome run(std::vector<std::string> command, const std::string& arguments) const {
    std::istringstream words(arguments + " --seconds 0");
    for (std::string word; words >> word;) command.push_back(word);
    return run_process(command, dir.path());
  }
  Outcome bench(const std::string& arguments) const {
    return run({FACEVEIL_BENCH, "--backend", "simd"}, arguments);
  }

  TempDir dir;
  const std::string tiny = " --face 12 --faces 2 --batch 2";
};

TEST_F(Bench, CasesThatDoNotFitInMemoryAreLeftOutUnlessNamed) {
  const Outcome listed = bench("--list --identities 268000000");
  EXPECT_THAT(listed.err, HasSubstr("left out: identify/idface-63 needs"));
  EXPECT_THAT(listed.out, HasSubstr("ntt/1024"));
  EXPECT_THAT(listed.out, Not(HasSubstr("identify/")));
}

TEST(Timing, GivesTheMedianAndTheInterquartileRange) {
  const bench::Timing odd = bench::summarise({100, 2, 4, 1, 3});
  EXPECT_EQ(odd.median, 3);
  EXPECT_DOUBLE_EQ(odd.spread, 2.0 / 3);
  EXPECT_EQ(bench::summarise({4, 1, 2, 3}).median, 2.5);
}

TEST(Timing, TrialsTakeTurnsAfterAWarmUp) {
  double calls = 0;
  const auto timings = bench::measure({[&] { return ++calls; }, [&] { return ++calls; }}, 0);
  EXPECT_EQ(timings[0].median, 7);  // of 3, 5, 7, 9 and 11
  EXPECT_EQ(timings[1].median, 8);
}

TEST_F(Bench, EveryCipherCaseReportsInJson) {
  const Outcome outcome = bench("encrypt decrypt/ ntt/* --json --threads 1" + tiny);
  ASSERT_EQ(outcome.status, 0) << outcome;
  const std::string list = bench("--list").out;
  std::set<std::string> names;
  for (const json& row : json::parse(outcome.out)) {
    names.insert(row.at("case"));
    EXPECT_THAT(list, HasSubstr(row.at("case")));
    EXPECT_EQ(row.at("backend"), "simd");
    EXPECT_EQ(row.at("threads"), 1);
    EXPECT_THAT(row.at("cpu").get<std::string>(), Not(testing::IsEmpty()));
    EXPECT_TRUE(row.at("gpu").is_null());
    EXPECT_THAT(row.at("version").get<std::string>(),
                testing::MatchesRegex("[0-9]+[.][0-9]+[.][0-9]+"));
    EXPECT_THAT(row.at("date").get<std::string>(),
                testing::MatchesRegex("20[0-9]{2}-[0-9]{2}-[0-9]{2}"));
    EXPECT_EQ(row.at("noisy"), row.at("spread") > 0.1);
    EXPECT_GT(row.at("seconds_per_item").get<double>(), 0);
    EXPECT_TRUE(row.at("kernel_seconds_per_item").is_null());
    EXPECT_TRUE(row.at("published_gpu_seconds_per_item").is_null()) << "not the paper's size";
  }
  EXPECT_THAT(names, ElementsAre("decrypt/newhope1024", "decrypt/newhope2048", "decrypt/paper1024",
                                 "decrypt/paper2048", "encrypt/mlkem768", "encrypt/newhope1024",
                                 "encrypt/newhope2048", "encrypt/paper1024", "encrypt/paper2048",
                                 "ntt/1024", "ntt/2048"));
}

TEST_F(Bench, TheTableMarksPublishedFigures) {
  const Outcome outcome = bench("encrypt/paper1024 --faces 1 --batch 1 --threads 1");
  EXPECT_THAT(outcome.out, HasSubstr("× OpenSSL ChaCha20  1.5 ms, 95 ms"));
  EXPECT_THAT(outcome.out, HasSubstr("Published figures were not measured here"));
  EXPECT_THAT(outcome.out, Not(HasSubstr("in kernels")));
}

TEST_F(Bench, EveryTemplateCaseIsCheckedAndTimed) {
  const Outcome outcome =
      bench("compare enroll gallery --templates 9 --face 12 --threads 1 --json");
  ASSERT_EQ(outcome.status, 0) << outcome;
  const json rows = json::parse(outcome.out);
  ASSERT_EQ(rows.size(), 19);
  for (const json& row : rows) EXPECT_GT(row.at("seconds_per_item").get<double>(), 0);
  EXPECT_EQ(rows[0].at("case"), "compare/kyber512");
  EXPECT_EQ(rows[0].at("published_cpu_seconds_per_item"), 0.11e-3);
  EXPECT_TRUE(rows[0].at("published_gpu_seconds_per_item").is_null());

  const std::string table = bench("compare/lightsaber --templates 9").out;
  EXPECT_THAT(table, HasSubstr("none, 0.5 ms"));
  EXPECT_THAT(table, HasSubstr("not measured here:\n  Román"));
}

TEST_F(Bench, EverySearchIsCheckedAndTimed) {
  const Outcome outcome =
      bench("identify identify-batch/idface-63 --identities 2049 --threads 2 --json");
  ASSERT_EQ(outcome.status, 0) << outcome;
  std::vector<std::string> names;
  for (const json& row : json::parse(outcome.out)) {
    names.push_back(row.at("case"));
    EXPECT_GT(row.at("seconds_per_item").get<double>(), 0);
    EXPECT_TRUE(row.at("published_cpu_seconds_per_item").is_null()) << "not the paper's size";
  }
  EXPECT_THAT(names, ElementsAre("identify/idface-63", "identify/idface-127", "identify/idface-170",
                                 "identify/idface-341", "identify-batch/idface-63"));
}

TEST_F(Bench, EverySeedSearchFindsWhatWasPlanted) {
  const Outcome outcome = bench("search --threads 2 --json");
  ASSERT_EQ(outcome.status, 0) << outcome;
  std::vector<std::string> names;
  for (const json& row : json::parse(outcome.out)) {
    names.push_back(row.at("case"));
    EXPECT_GT(row.at("seconds_per_item").get<double>(), 0);
  }
  EXPECT_THAT(names, ElementsAre("search/mldsa44", "search/mlkem768", "search/lightsaber",
                                 "search/paper-mldsa44", "search/paper-mlkem768",
                                 "search/paper-lightsaber", "search/aes256", "search/p256"));
}

TEST_F(Bench, ASweepGivesCsvAndAPlot) {
  const std::string sweep = "encrypt/newhope1024 --threads 1 --csv --face 24 --faces 1 --batch 1";
  const Outcome outcome = bench(sweep + " --plot s.svg");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, StartsWith("case,backend,hardware,threads,face_pixels,"));
  EXPECT_EQ(std::ranges::count(outcome.out, '\n'), 1 + 5 + 5 + 4);
  for (const char* shape : {",1,384,1,1,", ",1,24,32,1,", ",1,24,1,16,"}) {
    EXPECT_THAT(outcome.out, HasSubstr(shape));
  }
  const std::string svg = read_file(dir / "s.svg");
  EXPECT_THAT(svg, HasSubstr("Faces per frame"));
  EXPECT_THAT(svg, Not(HasSubstr("nan")));

  EXPECT_THAT(bench(sweep + " --plot s.svg").err, HasSubstr("--force"));
  EXPECT_EQ(read_file(dir / "s.svg"), svg);
}

TEST_F(Bench, WrongUsageIsRefusedBeforeAnyWork) {
  for (const char* arguments :
       {"encrypt/rot13", "--json --csv", "--face 0", "ntt --sweep", "--plot s.png",
        "--face 4096 --faces 100", "identify --identities 268000000"}) {
    const Outcome outcome = bench(arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_EQ(outcome.out, "") << arguments;
  }
}

#ifdef FACEVEIL_BENCH_VIDEO

TEST_F(Bench, DetectionIsTimedBesideOpenCv) {
  const Outcome outcome = bench("detect --threads 1 --json");
  ASSERT_EQ(outcome.status, 0) << outcome;
  const json rows = json::parse(outcome.out);
  ASSERT_EQ(rows.size(), 4);
  EXPECT_EQ(rows[0].at("case"), "detect/haar");
  EXPECT_EQ(rows[0].at("peer"), "OpenCV");
  EXPECT_EQ(rows[1].at("case"), "detect/yunet");
  EXPECT_EQ(rows[2].at("case"), "detect/yunet-1080p");
  EXPECT_EQ(rows[3].at("case"), "detect/opencv");
}

TEST_F(Bench, AStreamAndAVideoAreCheckedAndTimed) {
  // A shorter clip than the installed one.
  const std::filesystem::path data = std::filesystem::path(FACEVEIL_BENCH) / "../../share/faceveil";
  std::filesystem::copy(data.lexically_normal() / "cascade.flat", dir.path());
  ASSERT_EQ(run_process({"ffmpeg", "-i", source_path("samples/astronaut.mp4"), "-frames:v", "3",
                         "-an", dir / "astronaut.mp4"})
                .status,
            0);
  const Outcome outcome = bench("stream --threads 2 --json --data .");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(json::parse(outcome.out).at(0).at("case"), "stream/1080p");

  const auto with_models = [&](const std::string& folder) {
    return run({"env", "FACEVEIL_MODELS=" + folder, FACEVEIL_BENCH, "--backend", "simd"},
               "video/1080p --threads 2 --json --data .");
  };
  EXPECT_THAT(with_models("nowhere").err, HasSubstr("video/1080p needs YuNet"));
  REQUIRE_DATA(data_path("models"));
  const Outcome whole = with_models(data_path("models"));
  ASSERT_EQ(whole.status, 0) << whole;
  for (const char* stage : {"decode", "detect", "seal", "mask", "encode"}) {
    EXPECT_GT(json::parse(whole.out).at(0).at("stages").at(stage).at("seconds_per_item"), 0);
  }
}

TEST_F(Bench, RawFramesAreCheckedAndTimed) {
  const Outcome outcome = bench("video/1080p-raw --threads 2 --batch 1 --json");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_GT(json::parse(outcome.out).at(0).at("seconds_per_item"), 0);
}

#endif
#ifdef FACEVEIL_BENCH_ON_SIMT

TEST_F(Bench, AGpuGetsItsOwnFiguresBesideTheCpus) {
  const Outcome outcome = run({"env", "FACEVEIL_SIMT_MEMORY=2500000", FACEVEIL_BENCH_ON_SIMT},
                              "decrypt/newhope1024 --json" + tiny);
  ASSERT_EQ(outcome.status, 0) << outcome;
  const json rows = json::parse(outcome.out);
  ASSERT_EQ(rows.size(), 2);
  const json &cpu = rows[0], &gpu = rows[1];
  EXPECT_EQ(cpu.at("backend"), "simd");
  EXPECT_EQ(gpu.at("backend"), "cuda");
  for (const char* key : {"kernel_seconds_per_item", "latency_seconds", "copy_bandwidth_share"}) {
    EXPECT_GT(gpu.at(key).get<double>(), 0) << key;
  }
  EXPECT_DOUBLE_EQ(gpu.at("speedup").get<double>(), cpu.at("seconds_per_item").get<double>() /
                                                        gpu.at("seconds_per_item").get<double>());
}

TEST_F(Bench, AComparisonOnAGpuHasItsKernelsTimed) {
  const Outcome outcome = run({"env", "FACEVEIL_SIMT_MEMORY=2500000", FACEVEIL_BENCH_ON_SIMT},
                              "compare/saber enroll/saber --templates 3 --json");
  ASSERT_EQ(outcome.status, 0) << outcome;
  for (const int row : {1, 3}) {
    EXPECT_GT(json::parse(outcome.out).at(row).at("kernel_seconds_per_item").get<double>(), 0);
  }
}

TEST_F(Bench, TheCpusTimeIsNeverReportedAsTheGpus) {
  const Outcome outcome = run({"env", "FACEVEIL_SIMT_MEMORY=2500000", "FACEVEIL_SIMT_FAIL_CALL=200",
                               "FACEVEIL_SIMT_STICKY=1", FACEVEIL_BENCH_ON_SIMT},
                              "encrypt/newhope1024" + tiny);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("the GPU failed during encrypt/newhope1024"));
  EXPECT_EQ(outcome.out, "");
}

#endif

}  // namespace
}  // namespace faceveil::test
