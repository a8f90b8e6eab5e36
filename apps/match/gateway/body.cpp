#include "apps/match/gateway/body.hpp"

#include <openssl/evp.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "faceveil/service.hpp"

namespace faceveil::match {
namespace {

// It keeps its fields in a tree, so that many of them take no longer than their bytes.
using Parsed = nlohmann::json;

void require_form(bool sound, const std::string& cause) {
  if (!sound) throw Rejection(400, "malformed", cause);
}

Parsed parse_object(const std::string& text) {
  constexpr std::size_t kMostValues = kMaxDim + 100;
  std::size_t values = 0;
  const auto bounded = [&](int depth, Parsed::parse_event_t /*event*/, const Parsed& /*value*/) {
    require_form(depth <= 2 && ++values <= kMostValues, "the body holds more than one face");
    return true;
  };
  Parsed object;
  try {
    object = Parsed::parse(text, bounded);
  } catch (const Parsed::exception& error) {
    require_form(false, fmt::format("the body is not JSON: {:.200}", error.what()));
  }
  require_form(object.is_object(), "the body must be a JSON object");
  return object;
}

std::vector<float> embedding_of(const Parsed& value, std::size_t dim) {
  require_form(value.is_array() && value.size() == dim &&
                   std::all_of(value.begin(), value.end(), std::mem_fn(&Parsed::is_number)),
               fmt::format("\"embedding\" must be a list of {} numbers", dim));
  std::vector<float> row;
  for (const double number : value) {
    const bool fits = std::abs(number) <= std::numeric_limits<float>::max();
    row.push_back(fits ? static_cast<float>(number) : std::numeric_limits<float>::infinity());
  }
  return row;
}

std::vector<std::uint8_t> photo_of(const Parsed& value) {
  require_form(value.is_string(), "\"photo\" must be a string: its file, in base64");
  std::string_view text = value.get_ref<const std::string&>();
  if (text.starts_with("data:")) text.remove_prefix(text.find(',') + 1);
  const auto is_base64 = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("+/=\r\n").find(letter) != std::string::npos;
  };
  require_form(std::ranges::all_of(text, is_base64), "\"photo\" must be base64, with + and /");
  const std::unique_ptr<EVP_ENCODE_CTX, decltype(&EVP_ENCODE_CTX_free)> state(EVP_ENCODE_CTX_new(),
                                                                              EVP_ENCODE_CTX_free);
  if (!state) throw std::bad_alloc();
  EVP_DecodeInit(state.get());
  std::vector<std::uint8_t> file(text.size() + 1);
  int most = 0, rest = 0;
  if (EVP_DecodeUpdate(state.get(), file.data(), &most,
                       reinterpret_cast<const unsigned char*>(text.data()),
                       static_cast<int>(text.size())) < 0 ||
      EVP_DecodeFinal(state.get(), &file[most], &rest) < 0) {
    throw Rejection(409, "unusable", "the photo's base64 is cut short");
  }
  file.resize(most + rest);
  return file;
}

}  // namespace

Body Body::parse(const std::string& text, std::size_t dim,
                 std::initializer_list<std::string_view> fields) {
  const auto allows = [&](std::string_view field) { return std::ranges::count(fields, field) > 0; };
  const Parsed object = parse_object(text);
  for (const auto& item : object.items()) {
    require_form(allows(item.key()) || item.key() == "embedding" || item.key() == "photo",
                 fmt::format("this call has no field {:?}", item.key().substr(0, kMaxIdBytes)));
  }
  Body body;
  if (allows("id")) {
    require_form(object.contains("id") && object["id"].is_string(), "\"id\" must be a string");
    body.id = object["id"];
  }
  if (object.contains("top")) {
    const std::uint64_t most = GalleryLimits().top;
    const double top = object["top"].is_number() ? object["top"].get<double>() : 0;
    require_form(top >= 1 && top <= static_cast<double>(most) && top == std::floor(top),
                 fmt::format("\"top\" must be a whole number from 1 to {}", most));
    body.top = static_cast<std::size_t>(top);
  }
  if (object.contains("unique")) {
    require_form(object["unique"].is_boolean(), "\"unique\" must be true or false");
    body.unique = object["unique"];
  }
  require_form(object.contains("embedding") != object.contains("photo"),
               "give either \"embedding\" or \"photo\"");
  if (object.contains("photo")) {
    body.photo = photo_of(object["photo"]);
  } else {
    body.embedding = embedding_of(object["embedding"], dim);
  }
  return body;
}

}  // namespace faceveil::match
