// The gallery server's answers to its clients: their checks and limits, and what is logged.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <span>
#include <string>

#include "faceveil/service.hpp"
#include "host/gallery/calibration/cohort.hpp"
#include "host/service/attempt_limiter.hpp"
#include "host/service/call_meter.hpp"
#include "host/service/event_log.hpp"
#include "host/service/rate_limiter.hpp"
#include "host/service/served_gallery.hpp"
#include "matching.grpc.pb.h"

namespace faceveil::service {

// A decision is in the log before it is sent, and a change before it is made, so a log that cannot
// be written stops both.
class GalleryCalls {
 public:
  // The first three are views of one gallery.
  GalleryCalls(GalleryStore& store, host::GalleryFile& file, ServedGallery& gallery,
               KeyClient& keys, AttemptLimiter& attempts, EventLog& log, CallMeter& meter,
               const GalleryLimits& limits);

  v1::DescribeReply describe(const Call& call, const v1::DescribeRequest& request) const;
  v1::CountReply count(const Call& call, const v1::CountRequest& request) const;
  v1::EnvelopeReply envelope(const Call& call, const v1::EnvelopeRequest& request) const;
  v1::VerifyReply verify(const Call& call, const v1::VerifyRequest& request);
  v1::IdentifyReply identify(const Call& call, const v1::IdentifyRequest& request);
  void enroll(const Call& call, grpc::ServerReader<v1::EnrollRequest>& stream);
  void list(const Call& call, const std::function<void(const v1::ListReply&)>& write);
  v1::RemoveReply remove(const Call& call, const v1::RemoveRequest& request);
  v1::RemoveReply remove_template(const Call& call, const v1::RemoveTemplateRequest& request);
  v1::RenameReply rename(const Call& call, const v1::RenameRequest& request);
  v1::UnlockReply unlock(const Call& call, const v1::UnlockRequest& request);

 private:
  // Throws CallError if a request's rows do not fit this gallery.
  ServedGallery::Rows receive(const std::string& tag, const std::string& rows,
                              const Encoding& encoding) const;
  void charge(const Call& call, std::size_t probes);
  void check_enrolment(std::span<const std::string> ids, const Peer& peer) const;
  // As the gallery's file has it now. Throws CallError if it rules that search out.
  std::optional<std::int32_t> gallery_threshold(const Search& search) const;
  // Throws CallError if a probe that was accepted as `id` passes as most other people too.
  void check_cohort(const ServedGallery::Rows& probes, std::size_t accepted, std::string_view id,
                    const Call& call);
  // Logs a change, with the lines that `describe` adds, and then makes it.
  void change(const Call& call, std::string_view event,
              const std::function<void(LogLines&)>& describe, const std::function<void()>& make);

  GalleryStore& store_;
  host::GalleryFile& file_;
  ServedGallery& gallery_;
  KeyClient& keys_;
  AttemptLimiter& attempts_;
  EventLog& log_;
  CallMeter& meter_;
  GalleryLimits limits_;
  Encoding probe_encoding_;
  std::string public_settings_, tag_;
  RateLimiter rate_;
  host::Cohort cohort_;
  std::atomic<std::uint64_t> enrolment_bytes_ = 0;
  std::mutex enrolment_mutex_;
};

}  // namespace faceveil::service
