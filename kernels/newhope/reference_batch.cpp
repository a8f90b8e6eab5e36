// The reference code as a back end: one group after another.
#include "kernels/newhope/reference.hpp"

namespace faceveil::kernels::newhope::reference {
namespace {

SecretBytes<kCoinBytes> coin(const GroupRange& run, std::size_t group, Bytes message) {
  const std::uint64_t index = run.first_index + (group - run.start);
  SecretBytes<kCoinBytes> result{};
  shake256({bytes_of(run.prefix), bytes_of(index), message}, result);
  return result;
}

class Cipher final : public CpuCipher {
 public:
  explicit Cipher(Key key) : key_(std::move(key)), set_(params(key_.set)) {}

  void encrypt(const GroupRange& run, const std::uint8_t* plain,
               std::uint8_t* sealed) const override {
    for (std::size_t g = run.start; g < run.start + run.groups; ++g) {
      const Bytes message(plain + g * set_.group_bytes(), set_.group_bytes());
      encrypt_group(key_, message, coin(run, g, message),
                    {sealed + g * set_.sealed_bytes(), set_.sealed_bytes()});
    }
  }

  std::uint32_t decrypt(const GroupRange& run, const std::uint8_t* sealed,
                        std::uint8_t* plain) const override {
    std::uint32_t mismatch = 0;
    for (std::size_t g = run.start; g < run.start + run.groups; ++g) {
      const Bytes ciphertext(sealed + g * set_.sealed_bytes(), set_.sealed_bytes());
      const std::span message(plain + g * set_.group_bytes(), set_.group_bytes());
      decrypt_group(key_, ciphertext, message);
      mismatch |= differs(key_, message, coin(run, g, message), ciphertext);
    }
    return mismatch;
  }

 private:
  Key key_;
  Params set_;
};

}  // namespace

std::unique_ptr<CpuCipher> load(const Key& key) { return std::make_unique<Cipher>(key); }

}  // namespace faceveil::kernels::newhope::reference
