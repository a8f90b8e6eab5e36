#include "host/gallery/hamming/templates.hpp"

#include <fmt/format.h>

#include "host/keys/gallery_keys.hpp"

namespace faceveil {
namespace {

using host::Bytes;
using kernels::mlwe::TemplateBatch;
using kernels::mlwe::TemplateWork;

std::size_t whole_templates(Bytes batch, std::size_t each, std::string_view what) {
  if (batch.size() % each != 0) {
    throw Error(fmt::format(
        "the {} take {} bytes, which is not a whole number of templates of {} bytes; they may be "
        "cut short, or of another scheme or length",
        what, batch.size(), each));
  }
  return batch.size() / each;
}

// All but `out`.
TemplateBatch pairs(TemplateWork work, const TemplateFormat& format, Bytes probes,
                    Bytes references) {
  const std::size_t probe_count = host::count_encrypted(format, probes, "probes");
  const std::size_t count = host::count_encrypted(format, references, "references");
  if (probe_count != count && probe_count != 1) {
    throw Error(fmt::format("there are {} probes for {} references; give as many, or just one",
                            probe_count, count));
  }
  return {.work = work,
          .shape = host::shape_of(format),
          .count = count,
          .first = probes.data(),
          .second = references.data(),
          .one_first = probe_count == 1};
}

std::vector<std::uint32_t> count_ones(const host::TemplateCipher& cipher, TemplateBatch batch) {
  std::vector<std::uint32_t> distances(batch.count);
  batch.out = reinterpret_cast<std::uint8_t*>(distances.data());
  cipher.run(batch);
  kernels::declassify(batch.out, batch.count * batch.out_bytes());  // what the key holder asked for
  return distances;
}

}  // namespace

namespace host {

kernels::mlwe::TemplateShape shape_of(const TemplateFormat& format) {
  return {set_of(format.scheme()), static_cast<std::uint32_t>(format.bits())};
}

std::size_t count_encrypted(const TemplateFormat& format, Bytes batch, std::string_view what) {
  return whole_templates(batch, format.encrypted_bytes(), what);
}

kernels::SecretVector<std::uint8_t> decrypt_blocks(const TemplateMatcher::Impl& matcher,
                                                   Bytes encrypted, std::string_view what,
                                                   bool differences) {
  const kernels::mlwe::TemplateShape shape = shape_of(matcher.format);
  const std::size_t count = count_encrypted(matcher.format, encrypted, what);
  kernels::SecretVector<std::uint8_t> plain(count * shape.plain_bytes());
  matcher.cipher->run({TemplateWork::Decrypt, shape, count, encrypted.data(), nullptr, plain.data(),
                       false, differences});
  return plain;
}

}  // namespace host

TemplateFormat::TemplateFormat(GalleryScheme scheme, std::size_t bits)
    : scheme_(scheme), bits_(bits) {
  host::set_of(scheme);
  if (bits == 0 || bits > kMaxTemplateBits) {
    throw UsageError(
        fmt::format("a template has from 1 to {} bits, and this has {}", kMaxTemplateBits, bits));
  }
}

std::size_t TemplateFormat::encrypted_bytes() const { return host::shape_of(*this).sealed_bytes(); }

PlainTemplates::~PlainTemplates() {
  if (!bytes_.empty()) kernels::wipe(bytes_.data(), bytes_.size());
}

struct TemplateEncryptor::Impl {
  Impl(Engine& engine, const GalleryPublicKey& key, std::size_t bits)
      : format(key.scheme(), bits), cipher(engine, key.impl().key) {}

  TemplateFormat format;
  host::TemplateCipher cipher;
};

TemplateEncryptor::TemplateEncryptor(Engine& engine, const GalleryPublicKey& key, std::size_t bits)
    : impl_(std::make_shared<const Impl>(engine, key, bits)) {}

const TemplateFormat& TemplateEncryptor::format() const { return impl_->format; }

std::vector<std::uint8_t> TemplateEncryptor::encrypt(Bytes plain) const {
  const kernels::mlwe::TemplateShape shape = host::shape_of(format());
  const std::size_t given = format().plain_bytes(), padded = shape.plain_bytes();
  const std::size_t count = whole_templates(plain, given, "plain templates");
  std::vector<std::uint8_t> encrypted(count * shape.sealed_bytes());

  // Rounds bound the copies of the templates, and each has a seed of its own.
  const std::size_t most = (std::size_t{1} << 22) / padded;
  for (std::size_t start = 0; start < count; start += most) {
    const std::size_t size = std::min(most, count - start);
    kernels::SecretVector<std::uint8_t> blocks(size * padded), coins(blocks.size());
    for (std::size_t i = 0; i < size; ++i) {
      std::memcpy(&blocks[i * padded], &plain[(start + i) * given], given);
      blocks[i * padded + given - 1] &= 0xff >> (8 * given - shape.bits);
    }
    kernels::SecretBytes<32> seed{};
    host::fill_random(seed);
    kernels::chacha20(seed, coins);
    impl_->cipher.run({TemplateWork::Encrypt, shape, size, blocks.data(), coins.data(),
                       &encrypted[start * shape.sealed_bytes()]});
  }
  kernels::declassify(encrypted.data(), encrypted.size());  // ciphertext
  return encrypted;
}

std::vector<std::uint8_t> subtract_templates(Engine& engine, const TemplateFormat& format,
                                             Bytes probes, Bytes references) {
  TemplateBatch batch = pairs(TemplateWork::Subtract, format, probes, references);
  std::vector<std::uint8_t> differences(references.size());
  batch.out = differences.data();
  host::TemplateCipher(engine, {.set = batch.shape.set}).run(batch);
  return differences;
}

TemplateMatcher::TemplateMatcher(Engine& engine, const GallerySecretKey& key, std::size_t bits)
    : impl_(std::make_shared<const Impl>(
          Impl{{key.public_key().scheme(), bits},
               std::make_shared<const host::TemplateCipher>(engine, key.impl().key)})) {}

const TemplateFormat& TemplateMatcher::format() const { return impl_->format; }

std::vector<std::uint32_t> TemplateMatcher::distances(Bytes differences) const {
  return count_ones(*impl_->cipher,
                    {.work = TemplateWork::Count,
                     .shape = host::shape_of(format()),
                     .count = host::count_encrypted(format(), differences, "differences"),
                     .first = differences.data()});
}

std::vector<std::uint32_t> TemplateMatcher::compare(Bytes probes, Bytes references) const {
  return count_ones(*impl_->cipher, pairs(TemplateWork::Compare, format(), probes, references));
}

PlainTemplates TemplateMatcher::decrypt(Bytes encrypted) const {
  const auto blocks = host::decrypt_blocks(*impl_, encrypted, "encrypted templates");
  const std::size_t each = format().plain_bytes(), padded = host::shape_of(format()).plain_bytes();
  const std::size_t count = blocks.size() / padded;
  PlainTemplates plain(count * each);
  for (std::size_t i = 0; i < count; ++i) {
    std::memcpy(&plain.bytes()[i * each], &blocks[i * padded], each);
  }
  return plain;
}

}  // namespace faceveil
