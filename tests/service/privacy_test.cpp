// What each server receives, as recorded between the two.
#include <cmath>
#include <numeric>

#include "tests/service/expectations.hpp"
#include "tests/templates/masked.hpp"

namespace faceveil::test {
namespace {

// Stands where the key server would, and passes every call on to it.
class Recorder : public v1::Keys::Service {
 public:
  explicit Recorder(Deployment& d)
      : keys_(d.channel("gallery-server", Role::KeyServer)),
        server_(listener_, service::load_identity(d.tls("key-server")), 32 << 20, *this) {
    d.keys_address = listener_.address();
  }

  // What the key server got in each round, and what the gallery server got in the first.
  struct Record {
    std::string masked, decided, refreshed, bits;
  };
  Record take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(record_, {});
  }

 private:
  template <class Method, class Request, class Reply>
  grpc::Status pass_on(Method method, const Request& request, Reply& reply) try {
    reply = keys_->call(method, request, soon());
    return {};
  } catch (const service::CallError& error) {
    return {error.code(), error.what()};
  }

  grpc::Status Mask(grpc::ServerContext*, const v1::MaskRequest* request,
                    v1::MaskReply* reply) override {
    grpc::Status status = pass_on(&v1::Keys::Stub::Mask, *request, *reply);
    const std::lock_guard lock(mutex_);
    record_.masked += request->differences();
    record_.bits += reply->bits();
    return status;
  }
  grpc::Status Decide(grpc::ServerContext*, const v1::DecideRequest* request,
                      v1::DecideReply* reply) override {
    const std::lock_guard lock(mutex_);
    record_.decided += request->differences();
    return pass_on(&v1::Keys::Stub::Decide, *request, *reply);
  }
  grpc::Status Refresh(grpc::ServerContext*, const v1::RefreshRequest* request,
                       v1::RefreshReply* reply) override {
    const std::lock_guard lock(mutex_);
    record_.refreshed += request->columns();
    return pass_on(&v1::Keys::Stub::Refresh, *request, *reply);
  }

  std::mutex mutex_;
  Record record_;
  std::unique_ptr<service::RawChannel> keys_;
  service::Listener listener_{"127.0.0.1:0"};
  service::RpcServer server_;
};

class Privacy : public testing::TestWithParam<GalleryScheme> {
 protected:
  static constexpr std::size_t kTimes = 600, kFlips = 40;

  void start(const std::string& protocol) {
    GallerySecretKey::generate(GetParam()).save(d.dir / "next.key", d.dir / "next.pub");
    d.start_keys({"faces.db", "-i", "main.key", "--protocol", protocol, "--next-key", "next.key"});
    recorder.emplace(d);
    d.start_gallery({"--protocol", protocol});
    recorder->take();
  }

  // The very same ciphertexts each time.
  Recorder::Record compare_one_pair() {
    enroll(*d.embedded(), Faces().add(0));
    const v1::VerifyRequest one = d.verify_request(Faces().add(0, kFlips));
    v1::VerifyRequest many = one;
    for (std::size_t i = 1; i < kTimes; ++i) {
      *many.mutable_probes() += one.probes();
      many.add_ids("p0");
    }
    EXPECT_THAT(d.channel("admin")->call(&v1::Gallery::Stub::Verify, many, soon()).matches(),
                testing::AllOf(testing::SizeIs(kTimes), testing::Each(true)));
    return recorder->take();
  }

  // In standard deviations, how far from fair the key server's least fair bit is, or the least fair
  // XOR of two neighbours, in a template or in time.
  double worst_bias(const std::string& received) const {
    const auto plain = parties.holder.decrypt(received);
    EXPECT_EQ(plain.size(), kTimes * 64);
    const auto bit = [&](std::size_t time, std::size_t i) {
      return plain.at(time % kTimes * 64 + i % kBits / 8) >> i % 8 & 1;
    };
    double worst = 0;
    for (std::size_t i = 0; i < kBits; ++i) {
      std::array<double, 3> ones{};
      for (std::size_t time = 0; time < kTimes; ++time) {
        ones[0] += bit(time, i);
        ones[1] += bit(time, i) ^ bit(time, i + 1);
        ones[2] += bit(time, i) ^ bit(time + 1, i);
      }
      for (const double count : ones) {
        worst = std::max(worst, std::abs(2 * count - kTimes) / std::sqrt(kTimes));
      }
    }
    return worst;
  }

  // Fair bits pass it in all but one run of a million.
  static constexpr double kFair = 6.2;

  Deployment d{GetParam()};
  MaskedParties parties{d.engine, d.key, kBits};
  std::optional<Recorder> recorder;
};
INSTANTIATE_TEST_SUITE_P(Schemes, Privacy,
                         testing::Values(GalleryScheme::Kyber512, GalleryScheme::LightSaber),
                         scheme_name);

TEST_P(Privacy, TheKeyServerGetsFairBitsAndThenTheDistance) {
  start("masked");
  const Recorder::Record record = compare_one_pair();
  EXPECT_LT(worst_bias(record.masked), kFair);
  EXPECT_THAT(parties.holder.distances(record.decided),
              testing::AllOf(testing::SizeIs(kTimes), testing::Each(kFlips)));

  // The gallery server knows the masks, so the bits that it gets back must be hidden from it.
  std::array<double, 256> bytes{};
  for (const std::uint8_t byte : record.bits) ++bytes[byte];
  const double expected = static_cast<double>(record.bits.size()) / 256;
  ASSERT_GT(expected, 1000);
  EXPECT_THAT(bytes, testing::Each(testing::DoubleNear(expected, kFair * std::sqrt(expected))));
}

TEST_P(Privacy, UnderThePapersProtocolItGetsTheDifferenceItself) {
  start("paper");
  const Recorder::Record record = compare_one_pair();
  EXPECT_EQ(record.masked, "");
  EXPECT_DOUBLE_EQ(worst_bias(record.decided), std::sqrt(kTimes));
}

TEST_P(Privacy, TheDistancesOfASearchComeInAFreshOrder) {
  start("masked");
  const Faces people = Faces::people(0, 200), stranger = Faces().add(1000);
  enroll(*d.embedded(), people);
  const auto client = d.client();
  std::vector<std::vector<std::uint32_t>> seen;
  for (int search = 0; search < 2; ++search) {
    ASSERT_FALSE(client->identify(stranger.rows(), {})[0].match);
    seen.push_back(parties.holder.distances(recorder->take().decided));
  }
  ASSERT_THAT(seen[0], testing::SizeIs(200));
  EXPECT_TRUE(std::ranges::is_permutation(seen[0], seen[1]));
  EXPECT_LT(std::inner_product(seen[0].begin(), seen[0].end(), seen[1].begin(), 0, std::plus(),
                               std::equal_to()),
            30);
}

TEST_P(Privacy, ARotationShowsNoTemplate) {
  start("masked");
  Faces copies;
  for (std::size_t i = 0; i < kTimes; ++i) copies.add(0);
  enroll(*d.embedded(), copies);
  const Outcome outcome = d.run({"rekey", "faces.db", "-r", "next.pub", "--key-server",
                                 d.keys_address, "--tls", "certs/gallery-server"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_LT(worst_bias(recorder->take().refreshed), kFair);
}

TEST(PapersProtocol, IsRefusedByAKeyServerThatDoesNotAllowIt) {
  Deployment d;
  enroll(*d.embedded(), Faces().add(0));
  d.start({"--protocol", "paper"});
  EXPECT_THAT([&] { verify(*d.client(), Faces().add(0)); },
              ThrowsWith<Refused>("only the masked protocol"));
  EXPECT_FALSE(d.serving());
}

}  // namespace
}  // namespace faceveil::test
