#include "apps/match/serve/monitoring.hpp"

#include "apps/http/metrics.hpp"

namespace faceveil::match {
namespace {

http::Reply metrics_of(const ServerMetrics& server) {
  http::Metrics page;
  const std::string prefix = "faceveil_match_";
  page.add(prefix + "healthy", "1 while it can give decisions", server.healthy ? 1 : 0);
  for (const auto& [method, calls] : server.calls) {
    std::uint64_t all = 0;
    for (const auto& [code, count] : calls.by_code) {
      page.add(prefix + "calls_total", "Calls that have ended", count,
               {{"method", method}, {"code", code}});
      all += count;
    }
    page.add_histogram(prefix + "call_seconds", "How long they took", ServerMetrics::kLatencyBounds,
                       calls.within, all, calls.seconds, {{"method", method}});
  }
  for (const bool match : {true, false}) {
    page.add(prefix + "decisions_total", "Decisions given",
             match ? server.matches : server.mismatches, {{"match", match ? "true" : "false"}});
  }
  for (const auto& [name, expiry] : server.certificates) {
    const std::chrono::duration<double, std::chrono::days::period> left =
        expiry - std::chrono::system_clock::now();
    page.add(prefix + "certificate_days", "Days until a certificate expires", left.count(),
             {{"identity", name}});
  }
  if (server.size) {
    page.add(prefix + "ids", "Ids in the gallery", server.size->ids);
    page.add(prefix + "templates", "Templates in the gallery", server.size->templates);
    page.add(prefix + "damage_total", "Damaged templates or blocks set aside", server.damage);
  }
  return page.reply();
}

}  // namespace

http::Reply monitor(Server& server, const http::Call& call) {
  if (call.path != "/metrics" && call.path != "/health") return {404, "there is no such page\n"};
  if (call.method != "GET") return {405, "only GET is allowed\n", "text/plain", {{"Allow", "GET"}}};
  const ServerMetrics metrics = server.metrics();
  if (call.path == "/metrics") return metrics_of(metrics);
  return metrics.healthy ? http::Reply{200, "serving\n"} : http::Reply{503, "not serving\n"};
}

}  // namespace faceveil::match
