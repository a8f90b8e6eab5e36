// Names from outside cannot steer the terminal, or forge a line.
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <ranges>

#include "faceveil/printable.hpp"
#include "tests/apps/workspace.hpp"

namespace faceveil::test {
namespace {

using testing::HasSubstr;

// NOLINTNEXTLINE(misc-misleading-bidirectional)
constexpr char kSteeringName[] = "é\x1b[2J\nwarning:\r\a\x7F\xC2\x9B\xE2\x80\xAE\xFF";
constexpr char kShownName[] = R"(é\x1b[2J\nwarning:\r\x07\x7f\x9b\u202e\xff)";

void expect_harmless(const Outcome& outcome) {
  for (const char* piece :
       {"\x1b", "\nwarning:\r", "\r", "\a", "\x7F", "\x9B", "\x80\xAE", "\xFF"}) {
    EXPECT_THAT(outcome.out + outcome.err, testing::Not(HasSubstr(piece)));
  }
}

TEST(Printable, SpellsOutOnlyWhatCannotBeShown) {
  EXPECT_EQ(printable(kSteeringName), kShownName);
  EXPECT_EQ(printable(kShownName), kShownName);
  for (const char* text : {"", R"(C:\a "b" 'c'\)", "José, Jose\u0301, 山田, علی, 🙂"}) {
    EXPECT_EQ(printable(text), text);
  }
  // A broken character does not hide the ones that follow it.
  EXPECT_EQ(printable("\xE2\x1b[m\xF0\x9F"), R"(\xe2\x1b[m\xf0\x9f)");
  EXPECT_EQ(printable("\xC0\x9B\xED\xA0\x80"), R"(\xc0\x9b\xed\xa0\x80)");
}

using Terminal = Workspace;

TEST_F(Terminal, AFilesNameIsShownWithItsEscapesSpelledOut) {
  const std::string name = kSteeringName;
  std::filesystem::create_directory(path("in"));
  make_clip(2, "clip.mp4");
  std::filesystem::copy_file(path("clip.mp4"), path("in/" + name + ".mp4"));
  write_file(path("in/" + name + "-bad.mp4"), "no video");
  write_boxes(2, "0,0,16,16");
  const std::string boxes = " -r m.pub --detector none --regions boxes.csv";
  for (const std::string& line :
       {"keygen -o " + name, "inspect " + name, "inspect a " + name, "--backend " + name,
        fmt::format("encrypt clip.mp4 -o {}.mp4{}", name, boxes),
        fmt::format("decrypt {0}.mp4 -i m.key --sheet {0}.png", name),
        std::string("encrypt in -o out -r m.pub --detector haar")}) {
    SCOPED_TRACE(printable(line));
    std::vector<std::string> command = {FACEVEIL_PROGRAM};
    for (const auto word : std::views::split(line, ' '))
      command.emplace_back(word.begin(), word.end());
    const Outcome outcome = run(command, "");
    expect_harmless(outcome);
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr(kShownName));
  }

  const Outcome json = run({FACEVEIL_PROGRAM, "inspect", name + ".mp4", "--json"}, "");
  expect_harmless(json);
  EXPECT_EQ(nlohmann::json::parse(json.out)["input"],
            name.substr(0, name.size() - 1) + "\uFFFD.mp4");
}

}  // namespace
}  // namespace faceveil::test
