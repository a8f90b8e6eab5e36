#include "host/keys/xwing.hpp"

#include <openssl/err.h>
#include <openssl/evp.h>

#include <memory>

#include "faceveil/error.hpp"
#include "host/base/hashing.hpp"

namespace faceveil::host::xwing {
namespace {

using kernels::require_openssl;

constexpr auto kSet = kernels::mlwe::ModuleSet::Kyber768;
constexpr std::size_t kPointBytes = 32;
static_assert(kPublicKeyBytes == params(kSet).public_key_bytes() + kPointBytes);
static_assert(kCiphertextBytes == params(kSet).ciphertext_bytes() + kPointBytes);

// X25519 with one scalar.
class Scalar {
 public:
  explicit Scalar(Bytes bytes)
      : key_(EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, nullptr, bytes.data(), bytes.size()),
             EVP_PKEY_free) {
    require_openssl(key_ != nullptr);
  }

  std::array<std::uint8_t, kPointBytes> times_base() const {
    std::array<std::uint8_t, kPointBytes> point{};
    std::size_t size = point.size();
    require_openssl(EVP_PKEY_get_raw_public_key(key_.get(), point.data(), &size) == 1);
    kernels::declassify(point.data(), size);  // part of a public key or a ciphertext
    return point;
  }

  // Nothing for a point of small order.
  std::optional<SharedSecret> times(Bytes point) const {
    const Key peer(
        EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, nullptr, point.data(), point.size()),
        EVP_PKEY_free);
    const std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)> context(
        EVP_PKEY_CTX_new(key_.get(), nullptr), EVP_PKEY_CTX_free);
    require_openssl(peer && context && EVP_PKEY_derive_init(context.get()) == 1 &&
                    EVP_PKEY_derive_set_peer(context.get(), peer.get()) == 1);
    SharedSecret product{};
    std::size_t size = product.size();
    bool derived = EVP_PKEY_derive(context.get(), product.data(), &size) == 1;
    kernels::declassify(&derived, sizeof derived);  // it depends on the point alone
    if (derived) return product;
    ERR_clear_error();
    return std::nullopt;
  }

 private:
  using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
  Key key_;
};

SharedSecret combine(Bytes from_lattice, Bytes from_curve, Bytes ciphertext, Bytes public_key) {
  SharedSecret secret{};
  kernels::sha3_256({from_lattice, from_curve, ciphertext.last(kPointBytes),
                     public_key.last(kPointBytes), padded<6>(R"(\.//^\)")},
                    secret);
  return secret;
}

void append(std::vector<std::uint8_t>& to, Bytes more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace

// Whether a key is refused does not depend on the coins.
void check_public_key(Bytes public_key) {
  encapsulate(public_key, std::array<std::uint8_t, kCoinBytes>{});
}

Encapsulation encapsulate(Bytes public_key, std::span<const std::uint8_t, kCoinBytes> coins) {
  if (public_key.size() != kPublicKeyBytes) throw Error("the X-Wing key has the wrong length");
  Encapsulation result =
      mlkem::encapsulate(kSet, public_key.first(kPublicKeyBytes - kPointBytes), coins.first(32));
  const Scalar ephemeral(coins.last(32));
  const std::optional<SharedSecret> shared = ephemeral.times(public_key.last(kPointBytes));
  if (!shared) throw Error("the key's X25519 point has small order, and would protect nothing");
  append(result.ciphertext, ephemeral.times_base());
  result.secret = combine(result.secret, *shared, result.ciphertext, public_key);
  return result;
}

SecretKey::SecretKey(std::span<const std::uint8_t, kSeedBytes> seed) {
  const auto expanded = hash<kernels::SecretBytes<96>>({seed});
  const Bytes all = expanded;
  mlkem::KeyPair pair = mlkem::generate_key(kSet, all.first(32), all.subspan(32, 32));
  lattice_key_ = std::move(pair.dk);
  std::ranges::copy(all.last(32), scalar_.begin());
  public_key_ = std::move(pair.ek);
  append(public_key_, Scalar(scalar_).times_base());
}

std::optional<SharedSecret> SecretKey::decapsulate(
    std::span<const std::uint8_t, kCiphertextBytes> ciphertext) const {
  const std::optional<SharedSecret> shared = Scalar(scalar_).times(ciphertext.last(kPointBytes));
  if (!shared) return std::nullopt;
  return combine(
      mlkem::decapsulate(kSet, lattice_key_, ciphertext.first(kCiphertextBytes - kPointBytes)),
      *shared, ciphertext, public_key_);
}

}  // namespace faceveil::host::xwing
