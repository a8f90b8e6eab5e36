// faceveil-puf, as a user runs it.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "faceveil/error.hpp"
#include "host/signing/signed_message.hpp"
#include "tests/puf/sram.hpp"
#include "tests/support/process.hpp"

namespace faceveil::test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::StartsWith;

class PufApp : public testing::Test {
 protected:
  PufApp() {
    Sram(1).save(dir / "gate");
    Sram(2).save(dir / "other");
    report = ok("enroll a.db gate --device gate -o gate.cells");
  }

  Outcome run(const std::string& line) const {
    std::vector<std::string> command = {FACEVEIL_PUF};
    std::istringstream words(line);
    for (std::string word; words >> word;) command.push_back(word);
    return run_process(command, dir.path());
  }
  std::string ok(const std::string& line) const {
    const Outcome outcome = run(line);
    EXPECT_EQ(outcome.status, 0) << line << '\n' << outcome;
    return outcome.out;
  }
  Json json(const std::string& line) const { return Json::parse(ok(line + " --json")); }

  // It must also leave no file, and print no result.
  void fails(int status, const std::string& line, const std::string& cause) const {
    const auto files = [&] { return std::set<fs::path>(fs::directory_iterator(dir.path()), {}); };
    const std::set<fs::path> before = files();
    const Outcome outcome = run(line);
    EXPECT_EQ(outcome.status, status) << line << '\n' << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(cause)) << line;
    EXPECT_EQ(outcome.out, "") << line;
    EXPECT_EQ(files(), before) << line;
  }

  void handshake(const std::string& name, const std::string& options = "--readout gate/0.bin") {
    ok("challenge a.db --device gate -o c --force");
    ok("respond c --cells gate.cells -o " + name + " " + options);
  }

  bool is_private(const std::string& file) const {
    return fs::status(dir / file).permissions() == (fs::perms::owner_read | fs::perms::owner_write);
  }

  TempDir dir;
  std::string report;
};

TEST_F(PufApp, CertifiesAKeyOfEachScheme) {
  EXPECT_THAT(report, ContainsRegex("10 readouts of 4096 cells\nbit +stable +bias.*usable\n0 "));
  EXPECT_TRUE(is_private("a.db"));
  int serial = 0;
  for (const std::string scheme : {"mldsa44", "mlkem768", "lightsaber"}) {
    ok("challenge a.db --device gate -f -o c --scheme " + scheme);
    const Json made =
        json("respond c --cells gate.cells --readout gate/3.bin --noise 2 -o " + scheme);
    EXPECT_TRUE(is_private(scheme + ".key"));
    const std::string pub = scheme + ".pub";
    const Json key = json(("certify a.db " + scheme).append(".response -o ").append(pub));
    EXPECT_EQ(key.at("serial"), ++serial);
    EXPECT_EQ(key.at("scheme"), scheme);
    EXPECT_EQ(key.at("errors"), 2);
    EXPECT_EQ(key.at("fingerprint"), made.at("fingerprint"));
    EXPECT_EQ(json("check a.db " + pub).at("serial"), serial);
  }
  EXPECT_THAT(read_file(dir / "mldsa44.pub"), StartsWith("-----BEGIN PUBLIC KEY-----\n"));
  EXPECT_EQ(json("ledger a.db").at("keys").size(), 3);

  ok("export a.db --key 2 -o again.pub");
  ok("export a.db --device gate -o again.cells");
  EXPECT_EQ(read_file(dir / "again.pub"), read_file(dir / "mlkem768.pub"));
  EXPECT_EQ(read_file(dir / "again.cells"), read_file(dir / "gate.cells"));
}

TEST_F(PufApp, AnOutsiderTrustsADeviceByItsAuthorityUntilItIsRevoked) {
  handshake("today");
  ok("certify a.db today.response");
  ok("export a.db --key 1 --certificate -o today.cert");
  ok("export a.db --public-key -o authority.pub");
  const auto bytes = host::sign_message(
      SigningKey::load(dir / "today.key").with_certificate(dir / "today.cert"), "test", {}, true);
  const auto check = [&] {
    ok("export a.db --revocations -fo list");
    const host::SignedMessage message(bytes);
    return host::check_messages(Trust({VerifyingKey::load(dir / "authority.pub")}, {dir / "list"}),
                                "test", {&message, 1});
  };
  EXPECT_EQ(check().device, "gate");
  ok("revoke a.db --device gate");
  EXPECT_THAT(check, testing::ThrowsMessage<Refused>(HasSubstr("revoked")));
  fails(3, "export a.db --key 1 --certificate -o again.cert", "revoked");
}

TEST_F(PufApp, RefusalsExitWithThree) {
  handshake("stranger", "--readout other/0.bin");
  fails(3, "certify a.db stranger.response --max-errors 2 -o x.pub", "from another chip");
  fails(3, "certify a.db stranger.response --max-errors 10 --time-limit 0.01", "time limit");
  handshake("good");
  std::string altered = read_file(dir / "good.response");
  altered[500] ^= 1;
  write_file(dir / "altered", altered);
  fails(3, "certify a.db altered", "altered: the response was altered");
  ok("certify a.db good.response");
  fails(3, "certify a.db good.response -o x.pub", "good.response: its challenge was used");
  fails(3, "check a.db " + source_path("tests/puf/frozen/mldsa44.pub").string(), "not certified");
}

TEST_F(PufApp, RevokingADeviceEndsItsKeysAndItsChallenges) {
  handshake("first");
  handshake("second");
  EXPECT_THAT(ok("certify a.db first.response -o first.pub"), HasSubstr(",valid\n"));
  ok("enroll a.db other --device other -o other.cells");
  EXPECT_EQ(json("revoke a.db --device gate").at("keys"), 1);
  EXPECT_THAT(ok("ledger a.db"), ContainsRegex("status\n1,gate,mldsa44,20.*Z,0,.*,revoked\n$"));
  EXPECT_EQ(json("ledger a.db --device other").at("keys").size(), 0);
  EXPECT_THAT(ok("devices a.db"), ContainsRegex("\ngate,.*,1,revoked,20.*Z\nother,.*,0,valid,\n$"));
  fails(3, "check a.db first.pub", "was revoked");
  fails(3, "certify a.db second.response", "was revoked");
  fails(3, "challenge a.db --device gate -o d", "was revoked");
  ok("challenge a.db --device other -o d");
  EXPECT_EQ(json("enroll a.db gate --device again -o again.cells").at("same_chip_revoked"), true);
}

TEST_F(PufApp, ANameStaysText) {
  const std::string name = R"x(=Zoë');DROP/**/TABLE/**/ledger;--,"x")x";
  EXPECT_EQ(json("enroll a.db other -o o.cells --device " + name).at("device"), name);
  ok("challenge a.db -o c --device " + name);
  ok("respond c --cells o.cells --readout other/0.bin -o r");
  ok("certify a.db r.response");
  for (const char* command : {"ledger a.db", "devices a.db"}) {
    EXPECT_THAT(ok(command), HasSubstr(R"x("'=Zoë');DROP/**/TABLE/**/ledger;--,""x""",)x"));
  }
}

TEST_F(PufApp, NothingIsOverwrittenOrUsedUpByMistake) {
  handshake("r");
  const std::string respond = "respond c --cells gate.cells --readout gate/0.bin -o r";
  fails(1, respond + " --force", "r.key is a key file");
  fails(1, "challenge a.db --device gate -o c", "--force");
  fails(1, "challenge a.db --device gate -f -o ./a.db", "is the authority's file");
  fails(1, "challenge a.db --device gate -o a.db-journal", "is the authority's file");
  fs::copy(dir / "a.db", dir / "second.db");
  fails(1, "challenge a.db --device gate -f -o second.db", "never overwritten");
  fails(1, "enroll b.db other --device x -o b.db", "is the authority's file");
  fails(1, "enroll a.db other --device x -f -o other/1.bin", "is an input");
  fails(1, "enroll a.db other --device x -o none/x.cells", "cannot write none/x.cells");
  fails(1, "enroll a.db other --device gate -o x.cells", "already");
  fails(1, "certify a.db r.response -f -o r.key", "never overwritten");
  fails(1, "certify a.db r.response -o none/r.pub", "cannot write none/r.pub");
  EXPECT_EQ(json("devices a.db").at("devices").size(), 1);

  fs::remove(dir / "r.key");
  fails(1, respond, "r.response exists");
  const Json made = json(respond + " --force");
  EXPECT_EQ(json("certify a.db r.response").at("fingerprint"), made.at("fingerprint"));
}

TEST_F(PufApp, BadInputNamesItsFileAndItsCause) {
  handshake("r");
  write_file(dir / "short", read_file(dir / "gate/0.bin").substr(1));
  fails(1, "enroll b.db gate/0.bin gate/1.bin --device x -o x.cells", "too few readouts");
  fails(1, "enroll r.response other --device x -o x.cells", "r.response is not an authority");
  fails(1, "ledger none.db", "none.db does not exist");
  fails(1, "challenge a.db --device door -o d", "no device \"door\"");
  fails(1, "respond c --cells gate.cells --readout short -o s", "short has 511 bytes");
  fails(1, "respond c --cells c --readout short -o s", "c: this is a challenge, where a cells");
  fails(1, "certify a.db none", "none: No such file");
  fails(1, "check a.db r.key", "r.key: this is a private key");
  fails(1, "check a.db c", "c: this is not a public key");
  fails(1, "export a.db --key 5 -o x.pub", "no key 5");
  fails(2, "respond c --cells gate.cells --readout short --noise 11 -o s", "from 0 to 10");
  fails(2, "certify a.db r.response --max-errors 11", "from 0 to 10");
  fails(2, "certify a.db r.response --time-limit nan", "above 0");
  fails(2, "certify a.db r.response --gpu 0 --backend simd", "--gpu picks a GPU");
  fails(2, "challenge a.db --device gate --scheme rsa -o d", "--scheme");

  fs::permissions(dir / "a.db", fs::perms::others_read, fs::perm_options::add);
  EXPECT_THAT(run("ledger a.db").err, HasSubstr("other users can open a.db"));
}

}  // namespace
}  // namespace faceveil::test
