// What an id may be, and the files that give rows their ids.
#include <fmt/format.h>

#include "faceveil/error.hpp"
#include "tests/gallery/faces.hpp"
#include "tests/gallery/saved_files.hpp"

namespace faceveil::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using Floats = std::vector<float>;
using Ids = std::vector<std::string>;

class IdFiles : public SavedFiles {
 protected:
  Ids ids(const std::string& name, std::string_view contents, std::size_t count) const {
    return load_ids(saved(name, contents), Embeddings(Floats(count), 1, "faces"));
  }
};

TEST_F(IdFiles, LabelsAreNotThePhotosIds) {
  const auto table = saved("a.csv", "id,label\n1,ana\n2,ana\n");
  const Floats two(2);
  EXPECT_THAT(load_labels(table, {two, 1}), ElementsAre("ana", "ana"));
  EXPECT_THAT(load_ids(table, {two, 1}), ElementsAre("1", "2"));
}

TEST_F(IdFiles, IdsAsPeopleSaveThem) {
  const Ids want = {"José", "Ruiz, Ana", "the \"Ace\"", "007"};
  for (const auto& [name, text] : std::initializer_list<std::pair<std::string, std::string>>{
           {"a.txt", "José\nRuiz, Ana\nthe \"Ace\"\n007\n"},
           {"a.txt", "\xEF\xBB\xBFJose\u0301 \r\n\r\n Ruiz,\u00A0Ana\r\nthe \"Ace\"\r\n007"},
           {"a.txt", "ID\nJosé\n\"Ruiz, Ana\"\n\"the \"\"Ace\"\"\"\n007\n"},
           {"a.csv", "Staff,,\n,,\nName,,\n\"José\",,\n\"Ruiz, Ana\",,\nthe \"Ace\",,\n'007,,\n"},
           {"a.csv", "sep=;\nJosé;\nRuiz, Ana;\nthe \"Ace\";\n007;\n"},
           {"a.CSV", "name;id\na;José\nb;Ruiz, Ana\nc;\"the \"\"Ace\"\"\"\nd;007\n"}}) {
    EXPECT_EQ(ids(name, text, 4), want) << text;
  }
  EXPECT_THAT(ids("a.txt", "\"Ace\"\n'007\nid\n\"open\n", 4),
              ElementsAre("\"Ace\"", "'007", "id", "\"open"));
}

TEST_F(IdFiles, FaultsOfIdsNameTheRow) {
  for (const auto& [text, message] : std::initializer_list<std::pair<std::string, std::string>>{
           {"a\n", "row 1 has no name"},
           {"id\na\n", "row 1 has no name"},
           {"a\n\nb\nc\n", "line 4 has no row"},
           {"a\nJos\xE9\n", "row 1 (line 2): the id is not UTF-8"},
           {"a\nb\x1b[2J\n", "row 1 (line 2): the id \"b\\x1b[2J\" holds a control character"},
           {"a\n" + std::string(257, 'x'), "the limit is 256"},
           {"id\n", "row 0 has no name"},
           {"name,dept\nRuiz, Ana,b\nRuiz, Eva,c\n", "line 2: it has 3 cells"},
           {"name,dept\na,b\n\"c,d\n", "line 3: a quotation mark is never closed"},
           {"id,age\na,1\n,2\n", "row 1 (line 3): the id is empty"},
           {"\xFF\xFE"
            "a\0\n\0"s,
            "not UTF-8"}}) {
    EXPECT_THAT([&] { ids("a.csv", text, 2); }, Says<Error>(message)) << text;
  }
}

TEST_F(IdFiles, IdsStayTextInASpreadsheetAndComeBack) {
  const Ids ordinary = {"ana", "José", "1042",     "0",   "user-17",
                        "E5",  "12e",  "'t Hooft", "a=b", "May"};
  const Ids risky = {"=1+1", "+49",  "-x",    "@SUM(A1)", "007",  "123456789012", "1e5",
                     "3/4",  "1.50", "12:30", "TRUE",     "Mar1", "'=quoted",     "5%"};
  std::string file;
  for (const std::string& id : ordinary) EXPECT_EQ(csv_cell(id), id);
  for (const std::string& id : risky) EXPECT_EQ(csv_cell(id), '\'' + id);
  EXPECT_EQ(csv_cell("=A(\"x\",1)"), "\"'=A(\"\"x\"\",1)\"");

  Ids all = {"=A(\"x\",1)", "a;b", "ends,"};
  all.insert(all.end(), ordinary.begin(), ordinary.end());
  all.insert(all.end(), risky.begin(), risky.end());
  for (const std::string& id : all) file += csv_cell(id) + '\n';
  EXPECT_EQ(ids("a.csv", file, all.size()), all);
}

TEST_F(IdFiles, HalfANameIsNoId) {
  for (const auto& [text, message] : std::initializer_list<std::pair<std::string, std::string>>{
           {"Name,Surname\nAna,Ruiz\nAna,Klein\n", "line 1: which columns make the id"},
           {"Vorname;Name\nAna;Ruiz\nBo;Klein\n", "line 1: which columns make the id"},
           {"Name,Apellido\nAna,Ruiz\nBo,Klein\n", "line 1: which columns make the id"},
           {"Name,Sukunimi\nAna,Ruiz\nAna,Klein\n", "line 3: \"Ana\" is on line 2 too"},
           {"Employee ID,Name\n1,Ana\n2,Bo\n", "line 1: which columns make the id"},
           {"Person,Surname\nAna,Ruiz\nAna,Klein\n", "line 3: \"Ana\" is on line 2 too"},
           {"name,badge\nJosé,17\nJose\u0301,18\n", "line 3: \"José\" is on line 2 too"},
           {"id,ID\n1,2\n3,4\n", "line 1: two columns are named id"}}) {
    EXPECT_THAT([&] { ids("a.csv", text, 2); }, Says<Error>(message)) << text;
  }
  for (const char* text :
       {"id,name,surname\nAna,a,b\nAna,c,d\n", ",name,dept,file\n0,Ana,IT,a.jpg\n1,Ana,IT,b.jpg\n",
        "name,f0,f1\nAna,0.1,0.2\nAna,0.3,0.4\n"}) {
    EXPECT_THAT(ids("a.csv", text, 2), ElementsAre("Ana", "Ana")) << text;
  }
  // Claims and labels repeat by their nature.
  const auto visits = saved("a.csv", "name,time\nAna,8:00\nAna,9:00\n");
  const Floats two(2);
  EXPECT_THAT(load_ids(visits, {two, 1}, IdUse::Lookup), ElementsAre("Ana", "Ana"));
  EXPECT_THAT(load_labels(visits, {two, 1}), ElementsAre("Ana", "Ana"));
}

// Each file has four lines for four rows, but only three ids.
TEST_F(IdFiles, AHeaderNeverMakesUpForAMissingId) {
  for (const char* name : {"a.txt", "a.csv"}) {
    for (const char* header :
         {"Employee", "Full name", "employee_id", "BadgeID", "Mitarbeiter", "Nachname", "E-Mail",
          "Staff list", "Roster", "Guests", "姓名", "0", "# from payroll"}) {
      EXPECT_THAT([&] { ids(name, header + "\nAna\nBo\nChen\n"s, 4); },
                  Says<Error>(fmt::format("line 1: \"{}\" may be a header", header)));
    }
    for (const char* text : {"Tunnus\nE17\nE18\nE1042\n", "Name,Surname\nA,B\nC,D\nE,F\n",
                             "Export 2024\nid\nAna\nBo\n", "Names\nid\nAna\nBo\nChen\n",
                             "id\nAna\nBo\nid\nChen\n", "id\nAna\nBo\nChen\nTotal\n"}) {
      EXPECT_THROW(ids(name, text, 4), Error) << name << '\n' << text;
    }
  }
  EXPECT_THAT([&] { ids("a.csv", "Sukunimi\nAna\n\nBo\nChen\n", 4); },
              Says<Error>("may be a header"));
  EXPECT_THAT([&] { ids("a.csv", "Etu,Suku\nA,B\nC,D\nE,F\n", 4); },
              Says<Error>("several columns"));

  for (const std::string first : {"David", "INGRID", "Ruiz, Ana", "user-17", "Ana Key", "1042"}) {
    for (const char* name : {"a.txt", "a.csv"}) {
      EXPECT_THAT(ids(name, first + "\nBo\nChen\nDora\n", 4),
                  ElementsAre(first, "Bo", "Chen", "Dora"));
    }
  }
  EXPECT_THAT(ids("a.txt", "id\nEmployee\nAna\n", 2), ElementsAre("Employee", "Ana"));
  EXPECT_THAT(ids("a.txt", "\uFEFFid\nAna\n\uFEFFid\nBo\n", 2), ElementsAre("Ana", "Bo"));
}

TEST_F(IdFiles, TheRowsOwnNamesAreNotOverruled) {
  const auto table = saved("faces.csv", "Name,f0,f1\nAna,0.1,0.2\n'007,0.3,0.4\n");
  const Embeddings rows = Embeddings::load(table);
  EXPECT_THAT(load_ids(table, rows), ElementsAre("Ana", "007"));
  EXPECT_THAT(load_ids(saved("a.txt", "Ana\n007\n"), rows), ElementsAre("Ana", "007"));
  EXPECT_THAT([&] { load_ids(saved("a.txt", "007\nAna\n"), rows); },
              Says<Error>("faces.csv, row 0 (line 2): its Name is \"Ana\", but "));
  EXPECT_THAT([&] { load_ids(saved("a.txt", "Bo\nChen\n"), rows); }, Says<Error>("says \"Bo\""));
  EXPECT_THAT([&] { load_labels(saved("a.txt", "007\nAna\n"), rows); }, Says<Error>("its Name is"));

  // Row numbers, and the photos' ids beside labels, contradict nothing.
  const auto names = saved("a.txt", "Ana\nBo\n");
  const auto with = [&](const char* text) { return Embeddings::load(saved("b.csv", text)); };
  EXPECT_THAT(load_ids(names, with("id,f0,f1\n1,5,6\n2,7,8\n")), ElementsAre("Ana", "Bo"));
  EXPECT_THAT(load_labels(names, with("id,f0,f1\np7,5,6\np3,7,8\n")), ElementsAre("Ana", "Bo"));
  EXPECT_THAT(load_ids(names, with("id,name,f0,f1,f2\n17,Ana,4,5,6\n9,Bo,7,8,9\n")),
              ElementsAre("Ana", "Bo"));
}

TEST_F(IdFiles, NoNewIdHasAnInvisibleTwin) {
  // NOLINTBEGIN(misc-misleading-bidirectional)
  for (const auto& [twin, seen] : std::initializer_list<std::pair<std::string, std::string>>{
           {"Ana\u200B", "Ana"},         {"A\u200Cna", "Ana"}, {"A\u200Dna", "Ana"},
           {"A\uFEFFna", "Ana"},         {"A\u00ADna", "Ana"}, {"\u2060Ana", "Ana"},
           {"\u202AAna\u202C", "Ana"},   {"Ana\u200E", "Ana"}, {"Ana\u3164", "Ana"},
           {"Ana\uFE0F", "Ana"},         {"Ana\u2800", "Ana"}, {"Ana\U000E0041", "Ana"},
           {"Ana\u3000", "Ana"},         {"Ana\u2028", "Ana"}, {"Ana\u2009Ruiz", "Ana Ruiz"},
           {"Jose\u034F\u0301", "José"}, {"علی\u200C", "علی"}, {"ع\u200Dلی", "علی"},
           {"ر\u200Cضا", "رضا"},         {"क\u200Dमल", "कमल"}}) {
    // NOLINTEND(misc-misleading-bidirectional)
    EXPECT_THAT([&] { canonical_id(twin); }, Says<Error>("holds an invisible character, U+"));
    EXPECT_THAT([&] { ids("a.txt", "Bo\n" + twin, 2); }, Says<Error>("(line 2): the id"));
    EXPECT_EQ(canonical_id(twin, IdUse::Lookup), twin);
    EXPECT_EQ(visible_id(twin), seen);
    EXPECT_THAT(csv_cell(twin), testing::ContainsRegex(R"(\\[uU][0-9a-f]{4})"));
  }
}

TEST_F(IdFiles, ScriptsKeepTheJoinersThatTheyNeed) {
  for (const char* id :
       {"علی\u200Cرضا", "حسن\u200Cزاده", "ه\u200D.ش", "ශ්\u200Dරී", "क्\u200Cष", "ര്\u200D", "র\u200D্য",
        "葛\U000E0100城", "山田\u3000太郎", "ᠭ\u180Bᠠ", "👩🏽\u200D⚕\uFE0F"}) {
    EXPECT_THAT(ids("a.csv", csv_cell(id), 1), ElementsAre(id));
    EXPECT_EQ(visible_id(id), id);
  }
}

TEST_F(IdFiles, ACellCannotSteerATerminalOrHideAFormula) {
  EXPECT_EQ(csv_cell("a\n=b\x1b[2J\xC2\x9B\xFF"), R"(a\n=b\x1b[2J\x9b\xff)");
  EXPECT_EQ(csv_cell(" =1"), "' =1");
  EXPECT_EQ(csv_cell("\uFF1D1"), "'\uFF1D1");
  EXPECT_EQ(csv_cell("Sept 1"), "'Sept 1");
  EXPECT_EQ(csv_cell("Mark 1"), "Mark 1");
}

}  // namespace
}  // namespace faceveil::test
