// What the commands print: CSV or a summary for people, or JSON.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "apps/common/json.hpp"
#include "apps/match/request.hpp"
#include "faceveil/evaluation.hpp"
#include "faceveil/gallery.hpp"

namespace faceveil::match {

// The JSON; or, unless --quiet, the line and then `more`.
void print_done(const Request& request, const cli::Json& json, const std::string& line,
                std::string_view more = "");

void print_key(const Request& request, const GalleryPublicKey& key, const std::string& stem);

// `verb` says what was done to it. Without one this is a result, which --quiet leaves in.
void print_gallery(const Request& request, std::string_view verb, const GallerySettings& settings,
                   const GallerySize& size);

void print_change(const Request& request, std::string_view verb, const GallerySize& change,
                  const Photos* photos = nullptr);
void print_list(const Request& request, std::span<const Enrolled> list);
void print_check(const Request& request, const GalleryCheck& found, GalleryScheme scheme);

// `stored` is the gallery's threshold. Only a key holder's run is known to have gone by it.
// `photos` is null if the probes were a table.
void print_matches(const Request& request, const Encoding& encoding, std::span<const Match> results,
                   const std::optional<Threshold>& stored, const Photos* photos);

void print_evaluation(const Request& request, const GallerySettings& settings,
                      const Evaluation& evaluation);

void print_embedded(const Request& request, const Photos& photos, const std::string& ids_file);

}  // namespace faceveil::match
