// faceveil-match on a gallery file, as a user runs it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/gallery/faces.hpp"
#include "tests/support/files.hpp"
#include "tests/support/process.hpp"

namespace faceveil::test {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;
using Words = std::vector<std::string>;

class MatchApp : public testing::Test {
 protected:
  MatchApp() {
    save("sample", Faces(1000, 300, 2, 0));
    save("faces", Faces(0, 3, 1, 1));
    save("probes", Faces(1, 3, 1, 2));
    write_file(folder_ / "names.txt", "[José]\nRuiz, \"Ana\"\n=1+1\n");
    ok("keygen -o k");
  }

  void save(const std::string& name, const Faces& faces) const {
    std::string rows;
    for (std::size_t row = 0; row < faces.ids.size(); ++row) {
      rows += fmt::format("{}\n", fmt::join(faces.rows().row(row), ","));
    }
    write_file(folder_ / (name + ".csv"), rows);
    write_file(folder_ / (name + ".txt"), fmt::format("{}\n", fmt::join(faces.ids, "\n")));
  }

  Outcome run(const std::string& line, Words command = {}) const {
    command.emplace_back(FACEVEIL_MATCH);
    std::istringstream words(line);
    for (std::string word; words >> word;) command.push_back(word);
    return run_process(command, folder_.path());
  }

  std::string ok(const std::string& line) const {
    const Outcome outcome = run(line);
    EXPECT_EQ(outcome.status, 0) << line << '\n' << outcome;
    return outcome.out;
  }

  Json json(const std::string& line) const { return Json::parse(ok(line + " --json")); }

  void fails(const std::string& line, int status, const std::string& message) const {
    const Outcome outcome = run(line);
    EXPECT_EQ(outcome.status, status) << line << '\n' << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(message)) << line;
    EXPECT_EQ(outcome.out, "") << line;
  }

  void fill() const {
    ok("create g.db -r k.pub --calibrate sample.csv --labels sample.txt");
    ok("enroll g.db faces.csv --ids names.txt");
  }

  TempDir folder_;
};

TEST_F(MatchApp, AGallerysLife) {
  fill();
  EXPECT_EQ(ok("list g.db"), "id,templates\n'=1+1,1\n\"Ruiz, \"\"Ana\"\"\",1\n[José],1\n");
  const std::string identified = "probe,id,match\n0,\"Ruiz, \"\"Ana\"\"\",1\n1,'=1+1,1\n2,,0\n";
  EXPECT_EQ(ok("identify g.db probes.csv -i k.key --top 2"), identified);
  EXPECT_EQ(ok("verify g.db probes.csv --id =1+1 -i k.key"),
            "probe,id,match\n0,'=1+1,0\n1,'=1+1,1\n2,'=1+1,0\n");
  EXPECT_THAT(ok("verify g.db faces.csv --ids names.txt -i k.key --scores"),
              testing::StartsWith("probe,id,match,score\n0,[José],1,0\n"));

  const Json ranked = json("identify g.db probes.csv -i k.key --top 2 --scores");
  EXPECT_EQ(ranked["matched"], 2);
  ASSERT_EQ(ranked["results"].size(), 6);
  EXPECT_EQ(ranked["results"][2]["id"], "=1+1");
  EXPECT_LE(ranked["results"][2]["score"], ranked["threshold"]["value"]);
  EXPECT_GT(ranked["results"][3]["score"], ranked["threshold"]["value"]);

  write_file(folder_ / "phrase", "open sesame\n");
  ok("keygen --scheme saber -o new --passphrase-file phrase");
  fails("identify g.db probes.csv -i new.key --passphrase-file phrase", 3, "is encrypted for");
  ok("rekey g.db -i k.key -r new.pub");
  fails("verify g.db faces.csv --ids names.txt -i k.key", 3, "is encrypted for the saber key");
  fails("identify g.db probes.csv -i new.key --passphrase-file names.txt", 3, "passphrase");
  EXPECT_EQ(ok("identify g.db probes.csv -i new.key --passphrase-file phrase"), identified);

  ok("enroll g.db probes.csv --id José");
  fails("remove g.db [José] ++", 2, "after '--'");
  fails("remove g.db -- [José] ++", 1, "\"++\" is not enrolled");
  fails("remove g.db [José] nobody", 1, "\"nobody\" is not enrolled");
  EXPECT_EQ(ok("remove g.db [José] =1+1"), "Removed 2 templates of 2 ids\n");
  EXPECT_EQ(json("list g.db")["ids"][0], Json({{"id", "José"}, {"templates", 3}}));
  EXPECT_EQ(json("info g.db")["templates"], 4);
}

TEST_F(MatchApp, ThresholdsAreNeverMadeUp) {
  EXPECT_THAT(run("create g.db -r k.pub --dim 64 --cuts=-0.1,0,0.1").err,
              HasSubstr("no threshold"));
  ok("enroll g.db faces.csv --ids faces.txt");
  fails("verify g.db faces.csv --ids faces.txt -i k.key", 2, "give --threshold");
  const Outcome scores = run("identify g.db faces.csv -i k.key --scores");
  EXPECT_THAT(scores.out, HasSubstr("0,person 0,0,0\n"));
  EXPECT_THAT(scores.err, HasSubstr("nothing matches"));
  fails("thresholds g.db --fmr 0.01", 2, "need a calibration");
  fails("thresholds g.db --threshold 192", 2, "would accept everyone");
  fails("identify g.db faces.csv -i k.key --threshold 192", 2, "would accept everyone");

  ok("thresholds g.db --threshold 010");
  EXPECT_THAT(run("identify g.db faces.csv -i k.key -q").err, HasSubstr("threshold for verify"));
  ok("thresholds g.db --identify-threshold 5");
  EXPECT_EQ(run("identify g.db faces.csv -i k.key -q").err, "");
  const Json info = json("info g.db");
  EXPECT_EQ(info["verify_threshold"]["value"], 10);
  EXPECT_EQ(info["identify_threshold"]["value"], 5);

  EXPECT_THAT(run("create g.db -f -r k.pub --calibrate sample.csv --fmr 0.0001%").err,
              testing::AllOf(HasSubstr("without --labels"), HasSubstr("extrapolated")));
}

TEST_F(MatchApp, ReadyMadeBits) {
  write_file(folder_ / "bits.csv", "1,0,1,1,0\n");
  write_file(folder_ / "near.csv", "1,0,1,1,1\n0,1,0,0,1\n");
  ok("create g.db -r k.pub --encoding bits --dim 5 --threshold 1");
  ok("enroll g.db bits.csv --id a");
  EXPECT_EQ(ok("verify g.db near.csv --id a -i k.key --scores"),
            "probe,id,match,score\n0,a,1,1\n1,a,0,5\n");
}

TEST_F(MatchApp, Evaluates) {
  std::string pairs = "a,b,same\n";
  for (int row = 0; row < 50; ++row)
    pairs += fmt::format("{0},{1},1\n{0},{2},0\n", row, row + 300, row + 1);
  write_file(folder_ / "pairs.csv", pairs);
  const Json alone = json("evaluate sample.csv --pairs pairs.csv --labels sample.txt -o det.svg");
  EXPECT_EQ(alone["disagreements"], 0);
  EXPECT_EQ(alone["protected"], alone["plain"]);
  EXPECT_EQ(alone["protected"]["accuracy"], 100);
  EXPECT_EQ(alone["protected"]["eer"], 0);
  EXPECT_THAT(read_file(folder_ / "det.svg"), HasSubstr("Protected templates: EER 0.00%"));

  fill();
  EXPECT_EQ(json("evaluate g.db sample.csv --pairs pairs.csv"), alone);
  const Json strict = json("evaluate g.db sample.csv --pairs pairs.csv -i k.key --threshold 0");
  EXPECT_EQ(strict["protected"]["fnmr"], 100);
  EXPECT_THAT(ok("evaluate sample.csv --pairs pairs.csv --cuts=0"), HasSubstr("to 64 bits"));
  fails("evaluate sample.csv --pairs pairs.csv -o det.svg", 1, "--force");
  fails("evaluate sample.csv --pairs pairs.csv -o det.png", 2, ".svg");
  fails("evaluate g.db sample.csv --pairs pairs.csv --cuts=0", 2, "its own encoding");
}

TEST_F(MatchApp, MistakesAreNamedAndChangeNothing) {
  fill();
  save("narrow", Faces(0, 3, 1, 0, 8));
  const std::string before = read_file(folder_ / "g.db");
  fails("", 2, "name a command");
  fails("keygen -o k --force", 1, "k.");
  fails("create g.db -r k.pub --dim 64", 1, "--force");
  fails("create k.key -r k.pub --dim 64 --force", 1, "never overwritten");
  fails("create sample.csv -r k.pub --calibrate sample.csv --force", 1, "is an input");
  fails("create h.db -r k.pub", 2, "--calibrate");
  fails("create h.db -r k.key --dim 64", 1, "k.key");
  fails("create h.db -r k.pub --dim 64 --cuts=0.1,x", 2, "--cuts");
  fails("create h.db -r k.pub --dim 64 --labels sample.txt", 2, "goes with --calibrate");
  fails("create h.db -r k.pub --dim 8 --calibrate sample.csv", 1, "--dim is 8");
  fails("create h.db -r k.pub --calibrate sample.csv --fmr 1", 2, "--fmr");
  fails("create absent/h.db -r k.pub --dim 64", 1, "cannot write absent/h.db");
  fails("enroll h.db faces.csv --ids faces.txt", 1, "h.db does not exist");
  fails("enroll faces.csv faces.csv --ids faces.txt", 1, "is not a gallery");
  fails("enroll g.db faces.csv", 2, "--ids");
  fails("enroll g.db faces.csv --ids sample.txt", 1, "line 4 has no row");
  fails("enroll g.db narrow.csv --ids faces.txt", 1, "row 0 (line 1): it has 8 values");
  fails("verify g.db faces.csv --ids faces.txt -i k.key", 1, "row 0 (line 1): its id");
  fails("verify g.db faces.csv --ids names.txt", 2, "-i NAME.key");
  fails("identify g.db faces.csv -i k.pub", 1, "k.pub");
  fails("identify g.db faces.csv -i k.key --top 0", 2, "--top");
  fails("rekey g.db -i k.key -r k.pub", 2, "belongs to the old key");

  const Outcome full =
      run("enroll g.db sample.csv --ids sample.txt", {"prlimit", "--fsize=300000"});
  EXPECT_EQ(full.status, 1) << full;
  EXPECT_EQ(json("info g.db")["templates"], 3);
  EXPECT_TRUE(read_file(folder_ / "g.db") == before);
  EXPECT_FALSE(std::filesystem::exists(folder_ / "h.db"));

  write_file(folder_ / "g.db", before.substr(0, before.size() - 16384));
  fails("identify g.db faces.csv -i k.key", 3, "damaged");
}

TEST_F(MatchApp, TheReportedNamesAndSurnamesAreNotCut) {
  const std::filesystem::path names = data_path("reported/name-and-surname.csv");
  REQUIRE_DATA(names);
  fill();
  save("five", Faces(10, 5, 1, 1));
  write_file(folder_ / "names.csv", read_file(names));
  fails("enroll g.db five.csv --ids names.csv", 1, "line 1: which columns make the id");
}

TEST_F(MatchApp, RowsWithNamesAreEnrolledUnderNoOthers) {
  ok("create g.db -r k.pub --dim 2 --threshold 0");
  write_file(folder_ / "named.csv", "name,f0,f1\nAna,1,0\nBo,0,1\n");
  write_file(folder_ / "swapped.txt", "Bo\nAna\n");
  fails("enroll g.db named.csv --ids swapped.txt", 1, "its name is \"Ana\", but swapped.txt says");
  fails("enroll g.db named.csv --id Ana", 1, "row 1 (line 3): its name is \"Bo\"");
  ok("enroll g.db named.csv --ids named.csv");
  EXPECT_EQ(ok("verify g.db named.csv --id Bo -i k.key"), "probe,id,match\n0,Bo,0\n1,Bo,1\n");
}

// Version 0.1.0 made the gallery, from these rows and ids.
TEST_F(MatchApp, TwinsThatWereStoredAreSeenAndRemoved) {
  const std::filesystem::path frozen = source_path("tests/gallery/frozen");
  write_file(folder_ / "g.db", read_file(frozen / "twins1.gallery"));
  write_file(folder_ / "old.key", read_file(frozen / "keys/kyber512.secret"));
  write_file(folder_ / "rows.csv", "1,0\n0,1\n-1,0\n0,-1\n");
  write_file(folder_ / "ids.txt", "Ana\nAna\u200B\nAna\u2060\nBo\u200E\n");
  EXPECT_EQ(ok("list g.db"), "id,templates\nAna,1\nAna\\u200b,1\nAna\\u2060,1\nBo\\u200e,1\n");
  fails("enroll g.db rows.csv --ids ids.txt", 1,
        "(line 2): the id \"Ana\\u200b\" holds an invisible");
  fails("enroll g.db rows.csv --id Ana\u200B", 1, "holds an invisible character");
  ok("rekey g.db -i old.key -r k.pub");
  EXPECT_EQ(json("verify g.db rows.csv --ids ids.txt -i k.key")["matched"], 4);
  EXPECT_EQ(json("verify g.db rows.csv --id Ana -i k.key")["matched"], 1);

  EXPECT_EQ(json("remove g.db Ana\u2060")["templates"], 1);
  EXPECT_EQ(json("remove g.db Ana Bo")["templates"], 3);
  EXPECT_EQ(ok("list g.db"), "id,templates\n");
}

TEST_F(MatchApp, NoTableTakesManyTimesItsSizeInMemory) {
#ifdef FACEVEIL_SANITIZE
  GTEST_SKIP() << "the sanitizer holds freed memory back";
#endif
  fill();
  const auto repeated = [](std::string_view piece) {
    std::string text;
    while (text.size() < 8'000'000) text += piece;
    return text;
  };
  const long modest = run("identify g.db faces.csv -i k.key").peak_memory_kb + 100'000;
  for (const char* piece : {",", "a,", "a\n", "a\u00A0", "\u0323\u0301"}) {
    write_file(folder_ / "big.csv", repeated(piece));
    for (const char* line :
         {"identify g.db big.csv -i k.key", "enroll g.db faces.csv --ids big.csv",
          "evaluate sample.csv --pairs big.csv"}) {
      const Outcome outcome = run(line);
      EXPECT_EQ(outcome.status, 1) << line << '\n' << outcome;
      EXPECT_THAT(outcome.err, HasSubstr("big.csv"));
      EXPECT_LT(outcome.peak_memory_kb, modest) << line << " on " << piece;
    }
  }
}

TEST_F(MatchApp, NamesCannotSteerTheTerminal) {
  const std::string name = "a\x1b[2J\nb\xC2\x9B";
  std::filesystem::copy_file(folder_ / "faces.csv", folder_ / (name + ".csv"));
  for (const Words& words : {Words{"keygen", "-o", name},
                             {"create", name + ".db", "-r", "k.pub", "--dim", "8"},
                             {"info", name + ".db"},
                             {"enroll", name + ".db", name + ".csv", "--id", "a"},
                             {"list", "a.db", name}}) {
    Words command = {FACEVEIL_MATCH};
    command.insert(command.end(), words.begin(), words.end());
    const Outcome outcome = run_process(command, folder_.path());
    EXPECT_THAT(outcome.out + outcome.err,
                testing::AllOf(HasSubstr(R"(a\x1b[2J\nb\x9b)"), testing::Not(HasSubstr("\x1b"))));
  }
}

TEST_F(MatchApp, AnIdFaceGallerysLife) {
  ok("keygen --scheme idface -o i");
  EXPECT_THAT(ok("create g.db -r i.pub --calibrate sample.csv --labels sample.txt"),
              testing::AllOf(HasSubstr("alpha 42, beta 42"), HasSubstr("score >= ")));
  ok("enroll g.db faces.csv --ids faces.txt");
  for (const std::string beta : {"", " --beta 30"}) {
    EXPECT_EQ(ok("identify g.db probes.csv -i i.key" + beta),
              "probe,id,match\n0,person 1,1\n1,person 2,1\n2,,0\n");
  }
  EXPECT_EQ(json("identify g.db faces.csv -i i.key --beta 7 --scores")["results"][1]["score"], 7);
  const Outcome hopeless = run("identify g.db faces.csv -i i.key --beta 5 --quiet --json");
  EXPECT_THAT(hopeless.err, HasSubstr("nobody can match"));
  EXPECT_EQ(Json::parse(hopeless.out)["threshold"]["expected_miss_rate"], 1);
  ok("enroll g.db probes.csv --id many");
  fails("remove g.db many", 2, "-i NAME.key");
  ok("remove g.db many -i i.key");
  ok("keygen --scheme idface -o new");
  fails("rekey g.db -r new.pub", 2, "-i");
  fails("rekey g.db -i i.key -r k.pub", 2, "idface");
  ok("rekey g.db -i i.key -r new.pub");
  fails("identify g.db faces.csv -i i.key", 3, "is encrypted for");
  EXPECT_EQ(ok("verify g.db faces.csv --ids faces.txt -i new.key --scores --threshold -3"),
            "probe,id,match,score\n0,person 0,1,42\n1,person 1,1,42\n2,person 2,1,42\n");

  write_file(folder_ / "pairs.csv", "a,b,same\n0,300,1\n1,301,1\n0,1,0\n2,3,0\n");
  const Json evaluated =
      json("evaluate sample.csv --pairs pairs.csv --labels sample.txt --beta 20");
  EXPECT_EQ(evaluated["scheme"], "idface");
  EXPECT_EQ(evaluated["beta"], 20);
  EXPECT_EQ(evaluated["protected"]["accuracy_at_threshold"], 100);
}

TEST_F(MatchApp, OptionsOfOneSchemeAreRefusedUnderAnother) {
  fill();
  ok("keygen --scheme idface -o i");
  fails("create h.db -r k.pub --dim 64 --alpha 9", 2, "are for idface");
  fails("identify g.db faces.csv -i k.key --beta 9", 2, "is for idface");
  fails("identify g.db faces.csv -i k.key --threshold -1", 2, "would accept nobody");
  fails("create h.db -r i.pub --dim 64 --cuts=0", 2, "only --encoding ternary");
  fails("create h.db -r i.pub --dim 64 --encoding bits", 2, "only --encoding ternary");
  fails("create h.db -r i.pub --dim 64 --alpha 65", 2, "from 1 to 64");
  fails("create h.db -r i.pub --dim 2048 --alpha 2000 --beta 2000", 2, "modulus");
  fails("create h.db -r i.pub --dim 5000", 2, "at most 4096");
  fails("create h.db -r i.pub --dim 64 --beta 10 --threshold 11", 2, "would accept nobody");
  fails("create h.db -r i.pub --dim 64 --threshold -42", 2, "would accept everyone");
  EXPECT_EQ(json("create h.db -r i.pub --dim 64 --alpha 9 --encoding ternary")["alpha"], 9);
}

TEST_F(MatchApp, AFullDiskLeavesAnIdFaceGalleryAsItWas) {
  ok("keygen --scheme idface -o i");
  ok("create g.db -r i.pub --dim 64 --threshold 40");
  ok("enroll g.db faces.csv --ids faces.txt");
  const std::string before = read_file(folder_ / "g.db-columns");
  const Outcome full = run("enroll g.db probes.csv --id a", {"prlimit", "--fsize=3500000"});
  EXPECT_EQ(full.status, 1) << full;
  EXPECT_THAT(full.err, HasSubstr("g.db-columns"));
  EXPECT_TRUE(read_file(folder_ / "g.db-columns") == before);
  EXPECT_EQ(json("identify g.db faces.csv -i i.key")["matched"], 3);
}

TEST_F(MatchApp, QuietIsSilentAndHelpHasExamples) {
  for (const char* line : {"keygen -o other", "create g.db -r k.pub --dim 64",
                           "enroll g.db faces.csv --id a", "remove g.db a"}) {
    const Outcome outcome = run(std::string(line) + " --quiet");
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.out + outcome.err, "") << line;
  }
  for (const std::string command : {"keygen", "create", "enroll", "verify", "identify", "list",
                                    "remove", "info", "thresholds", "rekey", "evaluate"}) {
    EXPECT_THAT(ok(command + " --help"), HasSubstr("Examples:\n  faceveil-match " + command));
  }
}

}  // namespace
}  // namespace faceveil::test
