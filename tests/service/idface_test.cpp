// What the servers do under idface alone.
#include <atomic>
#include <csignal>
#include <random>

#include "faceveil/calibration.hpp"
#include "host/service/endorsement.hpp"
#include "host/service/envelope.hpp"
#include "host/service/protocol.hpp"
#include "tests/service/expectations.hpp"

namespace faceveil::test {
namespace {

constexpr GalleryScheme kIdFace = GalleryScheme::IdFace;

// Rows of a few small values, so that there are many blocks and many ties for little work.
struct Crowd {
  static constexpr std::size_t kDim = 8;

  Crowd(std::size_t count, unsigned seed) {
    std::mt19937 random(seed);
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t i = 0; i < kDim; ++i) values.push_back(random() % 100 / 50.0F - 0.99F);
      ids.push_back(std::to_string(random() % (count / 2 + 1)));
    }
  }
  Embeddings rows() const { return {values, kDim}; }

  std::vector<float> values;
  Words ids;
};

// The key server is asked about 63 blocks at a time.
TEST(ServedIdFace, AnswersAreTheEmbeddedOnesAcrossBatchesOfBlocks) {
  Deployment d(kIdFace);
  create_gallery(d.dir / "faces.db",
                 {d.key.public_key(),
                  Encoding::ternary(std::vector<float>(Crowd::kDim), 7, 7),
                  {.given_verify = 2, .given_identify = 6}},
                 true);
  const Crowd people(64 * 2048, 1), probes(3, 2);
  const auto embedded = d.embedded();
  embedded->enroll(people.rows(), people.ids, {});
  d.start({"--max-top", "100"});
  const auto client = d.client();
  Crowd late = probes;
  late.ids = {"a", "b", "a"};
  client->enroll(late.rows(), late.ids, {});
  for (const std::size_t top : {1, 100}) {
    EXPECT_EQ(client->identify(probes.rows(), {.top = top}),
              embedded->identify(probes.rows(), {.top = top}));
  }
  const Crowd claims(150, 3);
  const std::span ids = std::span(people.ids).first(150);
  const auto verified = client->verify(claims.rows(), ids, {});
  EXPECT_EQ(verified, embedded->verify(claims.rows(), ids, {}));
  EXPECT_THAT(std::ranges::count(verified, true, &Match::match),
              testing::AllOf(testing::Gt(20), testing::Lt(130)));
}

TEST(ServedIdFace, AnotherBetaNeedsACalibratedThreshold) {
  Deployment d(kIdFace);
  d.start();
  const Faces probes = Faces().add(1, 3).add(9);
  EXPECT_THAT([&] { d.client()->identify(probes.rows(), {.beta = 40}); },
              ThrowsWith<Error>("no threshold for that `beta`"));
  EXPECT_THAT([&] { d.client()->identify(probes.rows(), {.beta = kBits + 1}); },
              ThrowsWith<UsageError>("from 1 to 384"));

  const Faces sample = Faces::people(100, 80);
  const Calibration fitted = calibrate_ternary(sample.rows(), sample.ids);
  create_gallery(d.dir / "faces.db",
                 {d.key.public_key(), fitted.encoding, {.fpir = 1e-6, .curve = fitted.curve}},
                 true);
  d.keys.reset();
  d.gallery.reset();
  d.start();
  enroll(*d.client(), Faces::people(0, 3));
  EXPECT_THAT(d.client()->identify(probes.rows(), {.beta = 200}),
              testing::ElementsAre(Match{0, "p1", true}, Match{1, "", false}));
  EXPECT_THAT([&] { d.client()->identify(probes.rows(), {.beta = 3}); },
              ThrowsWith<Error>("nobody can match"));
}

TEST(ServedIdFace, ErasingNeedsTheKeyServerAndFailsWholeWithoutIt) {
  Deployment d(kIdFace);
  d.start();
  const Faces people = Faces::people(0, 3);
  enroll(*d.client(), people);
  d.keys->end(SIGKILL);
  EXPECT_THAT([&] { d.client()->remove(Words{"p1"}); }, ThrowsWith<Error>("key server"));
  EXPECT_EQ(verify(*d.embedded(), people), "111");
  d.start_keys();
  ASSERT_TRUE(eventually([&] { return d.serving(); }));
  EXPECT_EQ(d.client()->remove(Words{"p1"}), 1);
  EXPECT_EQ(verify(*d.client(), Faces().add(0).add(1, 0, "p2").add(2)), "101");
}

TEST(ServedIdFace, TheKeyServerMovesAGalleryOnlyToItsNextKey) {
  Deployment d(kIdFace);
  const Faces people = Faces::people(0, 3);
  enroll(*d.embedded(), people);
  const auto next = GallerySecretKey::generate(kIdFace);
  next.save(d.dir / "next.key", d.dir / "next.pub");
  GallerySecretKey::generate(kIdFace).save(d.dir / "thief.key", d.dir / "thief.pub");
  d.start_keys({"faces.db", "-i", "main.key", "--next-key", "next.pub"});
  const auto rekey = [&](const std::string& key, const std::string& identity) {
    return d.run({"rekey", "faces.db", "-r", key, "--key-server", d.keys_address, "--tls",
                  "certs/" + identity});
  };
  EXPECT_THAT(rekey("thief.pub", "gallery-server"), FailsWith(3, "--next-key"));
  EXPECT_THAT(rekey("next.pub", "admin"), FailsWith(3, "gallery-server"));
  EXPECT_EQ(verify(*d.embedded(), people), "111");
  EXPECT_EQ(rekey("next.pub", "gallery-server").status, 0);
  EXPECT_THROW(d.embedded(), Refused);
  d.key = next;
  EXPECT_EQ(verify(*d.embedded(), people), "111");
}

// It has a gallery server's certificate, names the right key, and asks the real server for the
// rest.
TEST(ServedIdFace, AnExpectedKeyPinsTheKeyThatRowsAreSealedTo) {
  Deployment d(kIdFace);
  d.start();
  d.write("one", Faces().add(0));
  struct Impostor : v1::Gallery::Service {
    grpc::Status Describe(grpc::ServerContext* /*context*/, const v1::DescribeRequest* request,
                          v1::DescribeReply* reply) override {
      *reply = real->call(&v1::Gallery::Stub::Describe, *request, soon());
      return {};
    }
    grpc::Status Envelope(grpc::ServerContext* /*context*/, const v1::EnvelopeRequest* request,
                          v1::EnvelopeReply* reply) override {
      *reply = real->call(&v1::Gallery::Stub::Envelope, *request, soon());
      reply->set_key(std::string(service::as_text(own.public_key())));
      return {};
    }
    grpc::Status Verify(grpc::ServerContext* /*context*/, const v1::VerifyRequest* request,
                        v1::VerifyReply* /*reply*/) override {
      opened += own.open(request->probes()).empty() ? 0 : 1;
      return {Code::INTERNAL, "thank you"};
    }

    std::unique_ptr<service::RawChannel> real;
    service::EnvelopeOpener own;
    std::atomic<int> opened = 0;
  } calls;
  calls.real = d.channel("verifier");
  const std::atomic<int>& opened = calls.opened;
  service::Listener impostor("127.0.0.1:0");
  const service::RpcServer server(impostor, service::load_identity(d.tls("gallery-server")),
                                  1 << 20, calls);
  Words command = {"verify", impostor.address(), "one.csv", "--id", "p0", "--tls", "certs/admin"};
  EXPECT_THAT(d.run(command), FailsWith(1, "thank you"));
  EXPECT_EQ(opened, 1);
  command.insert(command.end(), {"-r", "main.pub"});
  EXPECT_THAT(d.run(command), FailsWith(3, "no face was sent"));
  EXPECT_EQ(opened, 1);
}

TEST(ServedIdFace, AClientHasEachNewEnvelopeKeyEndorsedOnce) {
  Deployment d(kIdFace);
  d.start();
  const auto client = d.client();
  enroll(*client, Faces().add(0));
  EXPECT_EQ(verify(*client, Faces().add(0)), "1");
  d.gallery->end(SIGKILL);
  d.start_gallery();
  ASSERT_TRUE(eventually([&] {
    try {
      return verify(*client, Faces().add(0)) == "1";
    } catch (const Error&) {
      return false;  // it finds its old connection closed
    }
  }));
  EXPECT_EQ(occurrences(d.keys->out(), R"("event":"endorse")"), 2);
}

// An altered challenge still decrypts to its secret. If its answer showed that, any client could
// measure the noise, and from that find the secret key.
TEST(Endorsement, OfAnAlteredChallengeShowsNothingOfItsDecryption) {
  const auto key = GallerySecretKey::generate(kIdFace);
  host::SecretDigest zeros{};
  const std::string trivial(sizeof(kernels::idface::Ciphertext), '\0');
  EXPECT_NE(service::endorse(key, trivial, "key"),
            service::as_text(
                host::hash<host::Digest>({host::domain("fv endorse"), zeros,
                                          service::as_bytes(trivial), service::as_bytes("key")})));

  const service::EnvelopeChallenge challenge(key.public_key());
  const auto answer = [&](const GallerySecretKey& holder) {
    return service::endorse(holder, challenge.ciphertext(), "key");
  };
  EXPECT_TRUE(challenge.endorses("key", answer(key)));
  EXPECT_FALSE(challenge.endorses("other", answer(key)));
  EXPECT_FALSE(challenge.endorses("key", answer(GallerySecretKey::generate(kIdFace))));
  EXPECT_FALSE(challenge.endorses("key", ""));
  EXPECT_THROW(service::endorse(key, "short", "key"), service::CallError);
}

// A template with more values than alpha could wrap round, or match everyone.
TEST(ServedIdFace, RowsThatAreNotSealedTernaryTemplatesAreRefused) {
  Deployment d(kIdFace);
  d.settings.encoding = Encoding::ternary(std::vector<float>(8), 4, 4);
  d.settings.thresholds = {.given_verify = 3};
  create_gallery(d.dir / "faces.db", d.settings, true);
  d.start();
  const auto channel = d.channel("admin");
  v1::EnvelopeReply envelope;
  channel->call(service::kEnvelope, v1::EnvelopeRequest(), envelope, soon());
  const auto send = [&](const std::string& rows, bool sealed = true) {
    v1::EnrollRequest request;
    request.set_tag(service::settings_tag(d.settings));
    request.set_templates(
        sealed ? service::seal_envelope(service::as_bytes(envelope.key()), service::as_bytes(rows))
               : rows);
    request.add_ids("ana");
    request.set_last(true);
    return failure_of(*channel, service::kEnroll, request);
  };
  EXPECT_EQ(send("\x55\x01"), Code::INVALID_ARGUMENT);
  EXPECT_EQ(send("\x03\x01"), Code::INVALID_ARGUMENT);
  EXPECT_EQ(send("\x15"), Code::INVALID_ARGUMENT);
  EXPECT_EQ(send("\x15\x02", false), Code::INVALID_ARGUMENT);
  EXPECT_EQ(send(std::string(2000, 'x'), false), Code::INVALID_ARGUMENT);
  EXPECT_EQ(d.client()->size().templates, 0);
  EXPECT_EQ(send("\x15\x02"), std::nullopt);

  const std::vector<float> light = {1, 1, 1, 0, 0, 0, 0, 0};
  EXPECT_EQ(d.client()->identify({light, 8}, {.beta = 4})[0].id, "ana");
  EXPECT_THAT([&] { d.client()->identify({light, 8}, {.beta = 5}); },
              ThrowsWith<Error>("that many values"));
}

}  // namespace
}  // namespace faceveil::test
