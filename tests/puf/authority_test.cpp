// Handshakes between a device and its authority.
#include "faceveil/authority.hpp"

#include <gmock/gmock.h>

#include <set>

#include "faceveil/error.hpp"
#include "host/base/sqlite.hpp"
#include "host/puf/handshake.hpp"
#include "host/puf/inputs.hpp"
#include "host/puf/sampler.hpp"
#include "tests/puf/refusal.hpp"
#include "tests/puf/sram.hpp"

namespace faceveil::test {
namespace {

namespace fs = std::filesystem;
namespace puf = host::puf;
using puf::bit_of;
using Paths = std::vector<fs::path>;

std::string text_of(const puf::ByteString& bytes) { return {bytes.begin(), bytes.end()}; }

Paths files_in(const fs::path& folder) {
  Paths paths(fs::directory_iterator(folder), {});
  std::ranges::sort(paths);
  return paths;
}

TEST(Handshake, TakesDistinctCellsOfThePoolThatBothNoncesDecide) {
  const puf::ByteString pool(512, 0x81);
  const auto cells = [&](std::uint8_t authority, std::uint8_t device) {
    const puf::Challenge challenge = {.scheme = DeviceScheme::MlDsa44, .nonce = {authority}};
    const puf::Handshake handshake(pool, challenge, {device});
    return std::set(handshake.cells().begin(), handshake.cells().end());
  };
  EXPECT_EQ(cells(0, 0).size(), 256);
  for (const std::uint32_t cell : cells(0, 0)) EXPECT_EQ(bit_of(pool, cell), 1);
  EXPECT_EQ(cells(0, 0), cells(0, 0));
  EXPECT_NE(cells(0, 0), cells(1, 0));
  EXPECT_NE(cells(0, 0), cells(0, 1));
}

TEST(Handshake, NoiseFlipsExactlySoManyCellsAnywhere) {
  puf::CellBits ever{};
  for (int trial = 0; trial < 2000; ++trial) {
    puf::CellBits bits{};
    puf::add_noise(bits, trial % 11);
    int ones = 0;
    for (std::size_t i = 0; i < bits.size(); ever[i] |= bits[i], ++i)
      ones += std::popcount(bits[i]);
    ASSERT_EQ(ones, trial % 11);
  }
  EXPECT_EQ(std::ranges::count(ever, 0xff), 32);
}

class Handshakes : public testing::Test {
 protected:
  Handshakes() { enroll("gate", readouts); }

  std::optional<std::string> enroll(const std::string& device, const Paths& paths) {
    std::optional<std::string> earlier = authority.enroll(device, Chip(paths));
    write_file(dir / (device + ".cells"), text_of(authority.cells(device)));
    return earlier;
  }
  void challenge(const std::string& device = "gate", DeviceScheme scheme = DeviceScheme::MlDsa44) {
    write_file(dir / "challenge", text_of(authority.challenge(device, scheme).file));
  }
  // To the latest challenge.
  fs::path answer(const Paths& paths, int noise = 0, const std::string& device = "gate") {
    const std::string stem = std::to_string(++answers);
    respond({dir / "challenge", dir / (device + ".cells"), paths, noise, dir / (stem + ".key"),
             dir / stem});
    return dir / stem;
  }
  // With no wrong cell but for the noise.
  fs::path fresh_response(int noise = 0) {
    challenge();
    return answer({readouts[0]}, noise);
  }
  CertifiedKey certify(const fs::path& response, int max_errors = 2) {
    return authority.certify(engine, response, {.max_errors = max_errors}).key;
  }
  auto certifying(const fs::path& response, int max_errors = 2) {
    return [this, response, max_errors] { certify(response, max_errors); };
  }
  // With a right checksum, as anyone could give it.
  fs::path forged(const fs::path& path, const std::function<void(puf::Response&)>& change) const {
    auto response = puf::load_message<puf::Response>(path);
    change(response);
    write_file(dir / "forged", text_of(response.file()));
    return dir / "forged";
  }

  TempDir dir;
  Paths readouts = Sram(6).save(dir / "gate");
  std::chrono::sys_seconds now{std::chrono::seconds(1'800'000'000)};
  Authority authority{dir / "a.db", Authority::IfMissing::Create, [this] { return now; }};
  Engine engine{{.backend = Backend::Simd}};
  int answers = 0;
};

TEST_F(Handshakes, AReplayIsRefused) {
  const fs::path first = fresh_response(), second = answer({readouts[1]});
  const CertifiedKey key = certify(first);
  EXPECT_EQ(std::tie(key.serial, key.device, key.certified), std::tuple(1, "gate", now));
  EXPECT_THAT(certifying(first), refused_for("was used at 2027-01-15T08:00:00Z, for key 1"));
  EXPECT_THAT(certifying(second), refused_for("was used at"));
  EXPECT_EQ(authority.ledger().size(), 1);
}

TEST_F(Handshakes, AChallengeExpires) {
  const fs::path in_time = fresh_response(), late = fresh_response();
  now += Authority::kDefaultLifetime;
  EXPECT_EQ(certify(in_time).errors, 0);
  now += std::chrono::seconds(1);
  EXPECT_THAT(certifying(late), refused_for("expired at 2027-01-15T08:10:00Z"));
  const auto prolong = [](puf::Response& response) { response.challenge.expires += 100; };
  EXPECT_THAT(certifying(forged(late, prolong)), refused_for("its challenge was altered"));
  challenge();  // which forgets the old one
  EXPECT_THAT(certifying(late), refused_for("expired"));
  EXPECT_THAT(certifying(forged(late, prolong)), refused_for("did not issue"));
}

TEST_F(Handshakes, AnyChangedMissingOrAddedByteIsRefusedAndCostsNoChallenge) {
  const fs::path path = fresh_response();
  const std::string intact = read_file(path);
  for (std::size_t at = 0; at < intact.size(); ++at) {
    std::string changed = intact;
    changed[at] ^= 1 << at % 8;
    for (const std::string& text : {changed, intact.substr(0, at), intact + intact[at]}) {
      const puf::ByteString bytes(text.begin(), text.end());
      ASSERT_THROW(puf::Response::parse(bytes), Refused) << at;
    }
  }
  write_file(dir / "cut", intact.substr(1));
  EXPECT_THAT(certifying(dir / "cut"), refused_for("cut: this is not a response"));
  EXPECT_EQ(certify(path).serial, 1);
}

TEST_F(Handshakes, AForgeryWithARightChecksumIsRefused) {
  using Change = void (*)(puf::Response&);
  const std::pair<Change, const char*> cases[] = {
      {[](puf::Response& r) { r.nonce[0] ^= 1; }, "no seed within 2"},
      {[](puf::Response& r) { r.public_key[0] ^= 1; }, "no seed within 2"},
      {[](puf::Response& r) { r.public_key[31] ^= 0x80; }, "no seed within 2"},
      {[](puf::Response& r) { r.public_key.back() ^= 1; }, "its public key was altered"},
      {[](puf::Response& r) { r.public_key.pop_back(); }, "cut short"},
      {[](puf::Response& r) { r.challenge.device[0] ^= 1; }, "its challenge was altered"},
      {[](puf::Response& r) { r.challenge.scheme = DeviceScheme{9}; }, "unknown scheme"},
      {[](puf::Response& r) { r.challenge.nonce[0] ^= 1; }, "did not issue"}};
  for (const auto& [change, cause] : cases) {
    EXPECT_THAT(certifying(forged(fresh_response(), change)), refused_for(cause));
  }
  const auto old = puf::load_message<puf::Response>(fresh_response());
  const auto reuse = [&](puf::Response& r) { r = {r.challenge, old.nonce, old.public_key}; };
  EXPECT_THAT(certifying(forged(fresh_response(), reuse)), refused_for("no seed within 2"));
  EXPECT_TRUE(authority.ledger().empty());
}

TEST_F(Handshakes, OnlyTheFirstResponseMayBeTriedAgain) {
  const fs::path noisy = fresh_response(2), clean = answer({readouts[0]});
  EXPECT_THAT(certifying(noisy, 1), refused_for("raise `max_errors`"));
  EXPECT_THAT(certifying(clean), refused_for("another response has used its challenge"));
  EXPECT_THAT([&] { authority.certify(engine, noisy, {.time_limit = std::chrono::seconds(0)}); },
              refused_for("raise `time_limit`"));
  EXPECT_EQ(certify(noisy, 2).errors, 2);
}

TEST_F(Handshakes, ReadoutsVote) {
  write_file(dir / "bad", Sram(7).power_up(0));
  challenge();
  EXPECT_EQ(certify(answer({dir / "bad", readouts[0], readouts[1]})).errors, 0);
  EXPECT_THAT([&] { answer({readouts[0], readouts[1]}); }, refused_for<UsageError>("odd number"));
}

TEST_F(Handshakes, ClearedMemoryGetsNoResponse) {
  challenge();
  for (const std::string_view fill : {std::string_view("\0", 1), {"\xff"}, {"\xef\xbe\xad\xde"}}) {
    std::string cleared = read_file(readouts[0]);
    for (std::size_t i = 200; i < cleared.size(); ++i) cleared[i] = fill[i % fill.size()];
    write_file(dir / "cleared", cleared);
    EXPECT_THAT([&] { answer({dir / "cleared"}); }, refused_for("cleared memory"));
  }
  EXPECT_FALSE(fs::exists(dir / "1.key"));
}

TEST_F(Handshakes, ARenewedPoolGainsNoCell) {
  Sram chip(8, 1024);
  puf::ByteString before(1024, 0xff);
  for (const std::string name : {"first", "second", "third"}) {
    enroll(name, chip.save(dir / name));
    const auto pool = puf::load_message<puf::Cells>(dir / (name + ".cells")).pool;
    EXPECT_NE(pool, before);
    for (std::size_t i = 0; i < pool.size(); ++i) ASSERT_EQ(pool[i] & ~before[i], 0) << name;
    before = pool;
  }
}

TEST_F(Handshakes, WhatHappensDuringASearchCounts) {
  Authority other(dir / "a.db", Authority::IfMissing::Fail, [this] { return now; });
  const auto racing = [&](const fs::path& response, const std::function<void()>& meanwhile) {
    return [&, response, meanwhile] {
      authority.certify(engine, response,
                        {0, std::chrono::seconds(600), [&](auto, auto) { meanwhile(); }});
    };
  };
  const fs::path response = fresh_response();
  EXPECT_THAT(racing(response, [&] { other.certify(engine, response); }), refused_for("was used"));
  EXPECT_THAT(racing(fresh_response(), [&] { other.revoke("gate"); }), refused_for("was revoked"));
  EXPECT_EQ(authority.ledger().size(), 1);
}

TEST_F(Handshakes, AChipThatIsEnrolledAgainKeepsItsPool) {
  EXPECT_EQ(enroll("other", Sram(7).save(dir / "other")), std::nullopt);
  EXPECT_EQ(enroll("again", readouts), "gate");
  const auto cells = [&](const char* file) { return puf::load_message<puf::Cells>(dir / file); };
  EXPECT_EQ(cells("again.cells").pool, cells("gate.cells").pool);
  challenge("again");
  EXPECT_THAT([&] { answer({readouts[0]}); }, refused_for("a challenge for another device"));
}

TEST_F(Handshakes, DamageToTheAuthorityIsNotTakenForAWrongChip) {
  const fs::path response = fresh_response();
  host::Database database(dir / "a.db", "a.db");
  database.execute("UPDATE devices SET image = zeroblob(length(image))");
  EXPECT_THAT(certifying(response), refused_for("fails its checksum; restore a backup"));
  database.execute("PRAGMA user_version = 2");
  EXPECT_THAT([&] { const Authority later(dir / "a.db"); }, refused_for<Error>("format version 2"));
}

TEST_F(Handshakes, RealChipsAreCertifiedAndTellEachOtherApart) {
  REQUIRE_DATA(data_path("puf"));
  const Paths chips = files_in(data_path("puf"));
  for (std::size_t i = 0; i < chips.size(); ++i) {
    const std::string device = chips[i].filename();
    EXPECT_EQ(enroll(device, files_in(chips[i] / "enroll")), std::nullopt);
    const auto pool = puf::load_message<puf::Cells>(dir / (device + ".cells")).pool;
    const auto image = puf::read_readouts(files_in(chips[i] / "enroll")).front().bytes;

    // Counting the wrong cells says whether a search would succeed, and takes no time.
    int within = 0, all = 0;
    for (const puf::Readout& later : puf::read_readouts(files_in(chips[i] / "later"))) {
      for (std::uint8_t nonce = 0; nonce < 20; ++nonce, ++all) {
        const puf::Handshake handshake(pool, {.scheme = DeviceScheme::MlDsa44}, {nonce});
        within += std::ranges::count_if(handshake.cells(), [&](std::uint32_t cell) {
                    return bit_of(later.bytes, cell) != bit_of(image, cell);
                  }) <= kDefaultCellErrors;
      }
    }
    EXPECT_GE(within, 0.97 * all) << device;

    // A third of these have a wrong cell, and one in fifty more than two.
    int certified = 0;
    for (const fs::path& later : files_in(chips[i] / "later")) {
      challenge(device);
      certified += testing::Value(certifying(answer({later}, 0, device)),
                                  testing::Not(testing::Throws<Refused>()));
    }
    EXPECT_GE(certified, 6) << device;

    challenge(device);
    const fs::path stranger = files_in(chips[(i + 1) % chips.size()] / "later").front();
    EXPECT_THAT(certifying(answer({stranger}, 0, device)), refused_for("from another chip"));
  }
}

// A made-up chip's authority, with one key in its ledger and an open challenge for each scheme.
TEST(FrozenDeviceFiles, StillOpen) {
  const fs::path frozen = source_path("tests/puf/frozen");
  const TempDir dir;
  fs::copy(frozen / "version1.authority", dir / "a.db");
  fs::permissions(dir / "a.db", fs::perms::owner_write, fs::perm_options::add);
  const auto challenge = puf::load_message<puf::Challenge>(frozen / "mldsa44.challenge");
  const auto expiry = [&] {
    return std::chrono::sys_seconds(std::chrono::seconds(challenge.expires));
  };
  Authority authority(dir / "a.db", Authority::IfMissing::Fail, expiry);
  EXPECT_EQ(text_of(authority.cells("gate")), read_file(frozen / "gate.cells"));
  EXPECT_EQ(puf::load_message<puf::Cells>(frozen / "gate.cells").digest(), challenge.device);
  EXPECT_EQ(authority.ledger().size(), 1);

  Engine engine({.backend = Backend::Simd});
  for (const DeviceScheme scheme : kDeviceSchemes) {
    const std::string stem = frozen / name(scheme);
    const CertifiedKey key = authority.certify(engine, stem + ".response", {.max_errors = 1}).key;
    EXPECT_EQ(std::tie(key.scheme, key.errors), std::tuple(scheme, 1));
    EXPECT_EQ(authority.public_key(key.serial), read_file(stem + ".pub"));
  }
}

}  // namespace
}  // namespace faceveil::test
