#include "apps/video/evidence_results.hpp"

#include "apps/video/printing.hpp"

namespace faceveil::cli {
namespace {

Json time_json(const std::optional<WallTime>& time) {
  return time ? Json(precise_utc_text(*time)) : Json();
}

Json authenticity_json(const Authenticity& found) {
  Json result = {{"frames", found.frames}, {"faces_checked", found.faces_checked}};
  const Signer& signer = found.signer;
  if (!signer.fingerprint.empty()) result["signer"] = signer.fingerprint;
  if (!signer.device.empty()) {
    result.update(
        {{"device", signer.device},
         {"authority", signer.authority},
         {"unrevoked_at", signer.unrevoked_at ? Json(utc_text(*signer.unrevoked_at)) : Json()}});
  }
  if (found.frames > 0) {
    result.update({{"first_frame", found.first},
                   {"last_frame", found.first + found.frames - 1},
                   {"from", time_json(found.from)},
                   {"until", time_json(found.until)}});
  }
  if (found.place)
    result.update({{"series", found.place->series}, {"segment", found.place->segment}});
  return result;
}

std::string describe_signer(const Signer& signer) {
  if (signer.device.empty()) return "the key " + signer.fingerprint;
  return fmt::format("the device '{}', with the key {} that {} has certified", signer.device,
                     signer.fingerprint, signer.authority);
}

std::string describe_outage(const Outage& outage) {
  return fmt::format("at {} away for {:.1f} s{}", clock_time(outage.at_seconds), outage.seconds,
                     outage.end ? ", until " + precise_utc_text(*outage.end) : "");
}

std::string describe_losses(const VideoSummary& summary) {
  return fmt::format("{} dropped, {}", counted(summary.dropped_frames, "frame"),
                     counted(summary.outages.size(), "outage"));
}

bool is_partial_grant(const VideoSummary& summary) {
  return summary.is_derived_photo || summary.withheld_faces + summary.derived_faces > 0;
}

std::string describe_grant(const VideoSummary& summary) {
  if (summary.is_derived_photo)
    return counted(summary.withheld_faces, "mask") +
           " withheld, and a derived picture in the original's place";
  return fmt::format("{} withheld, and {} derived", counted(summary.withheld_faces, "mask"),
                     summary.derived_faces);
}

void print_authenticity(const VideoSummary& summary, const Authenticity& found) {
  if (found.frames == 0) return print("  authentic: no frame\n");
  if (is_photo(summary)) {
    print("  authentic: signed by {}, at {} by its clock\n", describe_signer(found.signer),
          precise_utc_text(found.from));
    return;
  }
  print("  authentic: frames {} to {}, signed by {}\n", found.first, found.first + found.frames - 1,
        describe_signer(found.signer));
  print("  {} from {} to {}, by its clock\n", summary.start ? "taken" : "signed",
        precise_utc_text(found.from), precise_utc_text(found.until));
  if (found.frames < summary.extent.frames)
    print("  unsigned: the other {}\n", counted(summary.extent.frames - found.frames, "frame"));
}

}  // namespace

void add_evidence(Json& result, const VideoSummary& summary) {
  Json outages = Json::array();
  for (const Outage& outage : summary.outages) {
    outages.push_back(
        {{"time", outage.at_seconds}, {"seconds", outage.seconds}, {"end", time_json(outage.end)}});
  }
  result.update(
      {{"start", time_json(summary.start)},
       {"dropped_frames", summary.dropped_frames},
       {"outages", outages},
       {"derived_faces", summary.derived_faces},
       {"derived_photo", summary.is_derived_photo},
       {"withheld_faces", summary.withheld_faces},
       {"claims_signature", summary.claims_signature},
       {"authentic", summary.authenticity ? authenticity_json(*summary.authenticity) : Json()}});
}

Json series_json(const std::vector<Series>& all) {
  Json list = Json::array();
  for (const auto& [files, faults, renamed, expired, outage_seconds] : all) {
    Json names = Json::array();
    for (const SignedFile* file : files) names.push_back(file->path.string());
    list.push_back({{"files", names},
                    {"faults", faults},
                    {"renamed", renamed},
                    {"expired_segments", expired},
                    {"outage_seconds", outage_seconds},
                    {"from", time_json(files.front()->authenticity.from)},
                    {"until", time_json(files.back()->authenticity.until)}});
  }
  return list;
}

void print_claims(const VideoSummary& summary) {
  if (is_partial_grant(summary)) print("Grant    {}\n", describe_grant(summary));
  if (summary.start)
    print("Start    {}\nLive     {}\n", precise_utc_text(*summary.start), describe_losses(summary));
  print_some(summary.outages, describe_outage);
  if (summary.claims_signature) print("Signed   so it says; 'verify --signer' checks that\n");
}

void print_evidence(const VideoSummary& summary) {
  if (summary.authenticity) print_authenticity(summary, *summary.authenticity);
  if (summary.detector && summary.claims_signature) print("  signed\n");
  if (is_partial_grant(summary)) {
    print("  {}{}\n", describe_grant(summary),
          summary.authenticity && (summary.is_derived_photo || summary.derived_faces > 0)
              ? "; no signature vouches for what is derived"
              : "");
  }
  if (!summary.start) return;
  print("  live: {}; from {}\n", describe_losses(summary), precise_utc_text(*summary.start));
  print_some(summary.outages, describe_outage);
}

void print_unchecked(const VideoSummary& summary) {
  if (!summary.authenticity) {
    return print(
        "  not checked: who made it, when, and its picture and sound; that takes --signer\n");
  }
  const Signer& signer = summary.authenticity->signer;
  if (!summary.authenticity->faces_checked && !summary.is_derived_photo)
    print("  not checked: the sealed faces; that takes a secret key\n");
  if (signer.unrevoked_at) {
    print("  not revoked as of {}\n", utc_text(*signer.unrevoked_at));
  } else if (!signer.device.empty()) {
    print("  not checked: whether that key has been revoked; that takes --revocations\n");
  }
}

void print_series(const std::vector<Series>& all) {
  for (const auto& [files, faults, renamed, expired, outage_seconds] : all) {
    const WallTime from = files.front()->authenticity.from,
                   until = files.back()->authenticity.until;
    if (outage_seconds > 0)
      print("An outage: nothing is signed for {:.1f} s, between two runs\n", outage_seconds);
    print("A chain of {}, {}{}, from {} to {}: {}\n", counted(files.size(), "segment"),
          files.front()->path.string(),
          files.size() > 1 ? " to " + files.back()->path.string() : "", precise_utc_text(from),
          precise_utc_text(until), faults.empty() ? "unbroken" : "broken");
    if (expired > 0) {
      print("  it begins after {}; the camera says that old ones get deleted\n",
            counted(expired, "segment"));
    }
    print_some(renamed,
               [](const std::string& name) { return name + " was written under another name"; });
  }
}

}  // namespace faceveil::cli
