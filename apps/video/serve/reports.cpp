#include "apps/video/serve/reports.hpp"

#include "apps/common/json.hpp"
#include "apps/http/metrics.hpp"

namespace faceveil::cli {
namespace {

using http::Metrics;

void add_camera_metrics(Metrics& metrics, const CameraReport& camera) {
  const auto add = [&](const std::string& name, const char* help, double value) {
    metrics.add("faceveil_" + name, help, value, {{"camera", camera.name}});
  };
  const CameraStatus& status = camera.status;
  add("recording", "1 while frames are being written", status.problem.empty() ? 1 : 0);
  add("frames_total", "Frames written", status.frames);
  add("dropped_frames_total", "Frames dropped for want of time", status.dropped_frames);
  add("faces_total", "Masks, over all frames", status.faces);
  add("delay_seconds", "From the last frame's arrival until it was written", status.delay_seconds);
  add("outages_total", "Outages that are over", status.outages);
  add("outage_seconds_total", "How long they lasted", status.outage_seconds);
  add("written_bytes_total", "Bytes written into segments", status.bytes);
  add("stored_bytes", "Bytes of the segments that are kept", camera.retention.stored_bytes);
  add("deleted_segments_total", "Segments that retention has deleted",
      camera.retention.deleted_segments);
  add("retention_failing", "1 while a segment that is due cannot be deleted",
      camera.retention.failure.empty() ? 0 : 1);
  if (status.publishing)
    add("publishing", "1 while its server takes the live picture", *status.publishing ? 1 : 0);
  for (const StageReport& stage : status.stages) {
    metrics.add("faceveil_backend_info", "Where each stage runs", 1,
                {{"camera", camera.name}, {"stage", stage.name}, {"backend", stage.place}});
  }
}

}  // namespace

std::string with_keys(std::string text) {
  std::erase(text, '`');
  return text;
}

http::Reply metrics_of(const SiteReport& site) {
  Metrics metrics;
  for (const CameraReport& camera : site.cameras) add_camera_metrics(metrics, camera);
  metrics.add("faceveil_last_reload_successful", "0 if the file was refused when it was last read",
              site.runs_its_file ? 1 : 0);
  return metrics.reply();
}

http::Reply health_of(const SiteReport& site) {
  Json cameras = Json::object();
  bool is_healthy = true;
  for (const auto& [name, status, retention] : site.cameras) {
    is_healthy = is_healthy && status.problem.empty();
    cameras[name] = {{"recording", status.problem.empty()},
                     {"problem", status.problem.empty() ? Json() : Json(with_keys(status.problem))},
                     {"frames", status.frames},
                     {"dropped_frames", status.dropped_frames},
                     {"outages", status.outages},
                     {"delay_seconds", status.delay_seconds},
                     {"stored_bytes", retention.stored_bytes},
                     {"publishing", status.publishing ? Json(*status.publishing) : Json()}};
  }
  return {is_healthy ? 200 : 503, json_text({{"healthy", is_healthy}, {"cameras", cameras}}) + '\n',
          "application/json"};
}

const http::PageFiles& status_page() {
  static const http::PageFiles files = {
#include "serve/page.inc"
  };
  return files;
}

}  // namespace faceveil::cli
