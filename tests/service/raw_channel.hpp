// For speaking the protocol by hand: any message, to any method, a step at a time.
#pragma once

#include <grpcpp/generic/generic_stub.h>

#include "host/service/rpc.hpp"

namespace faceveil::service {

inline constexpr char kDescribe[] = "/faceveil.v1.Gallery/Describe";
inline constexpr char kCount[] = "/faceveil.v1.Gallery/Count";
inline constexpr char kEnvelope[] = "/faceveil.v1.Gallery/Envelope";
inline constexpr char kVerify[] = "/faceveil.v1.Gallery/Verify";
inline constexpr char kIdentify[] = "/faceveil.v1.Gallery/Identify";
inline constexpr char kEnroll[] = "/faceveil.v1.Gallery/Enroll";
inline constexpr char kList[] = "/faceveil.v1.Gallery/List";
inline constexpr char kRemove[] = "/faceveil.v1.Gallery/Remove";
inline constexpr char kUnlock[] = "/faceveil.v1.Gallery/Unlock";
inline constexpr char kRemoveTemplate[] = "/faceveil.v1.Gallery/RemoveTemplate";
inline constexpr char kRename[] = "/faceveil.v1.Gallery/Rename";
inline constexpr char kMask[] = "/faceveil.v1.Keys/Mask";
inline constexpr char kDecide[] = "/faceveil.v1.Keys/Decide";
inline constexpr char kRank[] = "/faceveil.v1.Keys/Rank";
inline constexpr char kEndorse[] = "/faceveil.v1.Keys/Endorse";
inline constexpr char kHealthCheck[] = "/grpc.health.v1.Health/Check";

using Message = google::protobuf::MessageLite;

// Dropping it before finish() cancels the call.
class Stream {
 public:
  Stream(const std::shared_ptr<grpc::Channel>& channel, const char* method, Deadline deadline) {
    context_.set_deadline(deadline);
    call_ = grpc::GenericStub(channel).PrepareCall(&context_, method, &queue_);
    call_->StartCall(this);
    open_ = done();
  }
  ~Stream() { context_.TryCancel(); }

  void write(const Message& message) {
    const grpc::Slice bytes(message.SerializeAsString());
    if (open_) call_->Write(grpc::ByteBuffer(&bytes, 1), this);
    open_ = open_ && done();
  }

  // Ends the requests, and takes the last reply.
  void finish(Message& reply) {
    if (open_) {
      call_->WritesDone(this);
      done();
    }
    grpc::Slice bytes;
    for (grpc::ByteBuffer buffer; call_->Read(&buffer, this), done();) {
      if (buffer.DumpToSingleSlice(&bytes).ok()) reply.ParseFromArray(bytes.begin(), bytes.size());
    }
    grpc::Status status;
    call_->Finish(&status, this);
    done();
    if (!status.ok()) throw CallError(status.error_code(), status.error_message());
  }

 private:
  bool done() {
    void* tag = nullptr;
    bool succeeded = false;
    return queue_.Next(&tag, &succeeded) && succeeded;
  }

  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call_;
  bool open_;
};

class RawChannel : public Channel {
 public:
  using Channel::call;
  using Channel::Channel;

  std::unique_ptr<Stream> open(const char* method, Deadline deadline) const {
    return std::make_unique<Stream>(usable(), method, deadline);
  }
  void call(const char* method, const Message& request, Message& reply, Deadline deadline) const {
    Stream stream(usable(), method, deadline);
    stream.write(request);
    stream.finish(reply);
  }
};

}  // namespace faceveil::service
