// The inside of a TemplateMatcher, which a gallery shares.
#pragma once

#include <span>
#include <string_view>

#include "faceveil/templates.hpp"
#include "host/gallery/hamming/template_cipher.hpp"

namespace faceveil {

struct TemplateMatcher::Impl {
  TemplateFormat format;
  std::shared_ptr<const host::TemplateCipher> cipher;
};

namespace host {

kernels::mlwe::TemplateShape shape_of(const TemplateFormat& format);

// Throws Error, naming the batch as `what`, unless it is whole encrypted templates.
std::size_t count_encrypted(const TemplateFormat& format, std::span<const std::uint8_t> batch,
                            std::string_view what);

// Plain templates of whole blocks.
kernels::SecretVector<std::uint8_t> decrypt_blocks(const TemplateMatcher::Impl& matcher,
                                                   std::span<const std::uint8_t> encrypted,
                                                   std::string_view what, bool differences = false);

}  // namespace host
}  // namespace faceveil
