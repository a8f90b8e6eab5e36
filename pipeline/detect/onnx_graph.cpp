// The numbers of the fields are those of onnx.proto.
#include "pipeline/detect/onnx_graph.hpp"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/unknown_field_set.h>

#include <cstring>

#include "faceveil/error.hpp"

namespace faceveil {
namespace {

class ProtoMessage {
 public:
  explicit ProtoMessage(const std::string& bytes) {
    if (!fields_.ParseFromString(bytes)) throw Error("it is no ONNX file, or is cut short");
  }

  std::vector<std::string> texts(int number) const {
    std::vector<std::string> all;
    for (int i = 0; i < fields_.field_count(); ++i) {
      const Field& field = fields_.field(i);
      if (field.number() == number && field.type() == Field::TYPE_LENGTH_DELIMITED) {
        all.emplace_back(field.length_delimited());
      }
    }
    return all;
  }
  std::string text(int number) const {
    const std::vector<std::string> all = texts(number);
    return all.empty() ? "" : all.front();
  }

  // Packed or not.
  std::vector<std::int64_t> numbers(int number) const {
    std::vector<std::int64_t> all;
    for (int i = 0; i < fields_.field_count(); ++i) {
      const Field& field = fields_.field(i);
      if (field.number() == number && field.type() == Field::TYPE_VARINT)
        all.push_back(field.varint());
    }
    const std::string packed = text(number);
    google::protobuf::io::CodedInputStream stream(
        reinterpret_cast<const std::uint8_t*>(packed.data()), static_cast<int>(packed.size()));
    for (std::uint64_t value = 0; stream.ReadVarint64(&value);) all.push_back(value);
    return all;
  }

 private:
  using Field = google::protobuf::UnknownField;
  google::protobuf::UnknownFieldSet fields_;
};

OnnxGraph::Tensor tensor_of(const ProtoMessage& message) {
  constexpr int kDims = 1, kDataType = 2, kFloatData = 4, kRawData = 9, kFloat = 1;
  OnnxGraph::Tensor tensor = {message.numbers(kDims)};
  const std::string bytes = message.text(kRawData) + message.text(kFloatData);
  if (message.numbers(kDataType) == std::vector<std::int64_t>{kFloat} &&
      bytes.size() >= sizeof(float)) {
    tensor.values.resize(bytes.size() / sizeof(float));
    std::memcpy(tensor.values.data(), bytes.data(), tensor.values.size() * sizeof(float));
  }
  return tensor;
}

}  // namespace

OnnxGraph::OnnxGraph(const std::string& bytes) {
  constexpr int kGraph = 7, kNode = 1, kInitializer = 5, kGraphInput = 11, kTensorName = 8;
  constexpr int kInput = 1, kOutput = 2, kOperation = 4, kAttribute = 5;
  constexpr int kName = 1, kInteger = 3, kString = 4, kTensor = 5, kIntegers = 8;
  constexpr std::size_t kMostNodes = 10'000;
  const ProtoMessage graph(ProtoMessage(bytes).text(kGraph));
  input = ProtoMessage(graph.text(kGraphInput)).text(kName);
  for (const std::string& one : graph.texts(kInitializer)) {
    const ProtoMessage tensor(one);
    constants[tensor.text(kTensorName)] = tensor_of(tensor);
  }
  for (const std::string& one : graph.texts(kNode)) {
    if (nodes.size() == kMostNodes) throw Error("its graph is too large");
    const ProtoMessage message(one);
    Node& node = nodes.emplace_back(
        Node{message.text(kOperation), message.text(kOutput), message.texts(kInput)});
    for (const std::string& text : message.texts(kAttribute)) {
      const ProtoMessage attribute(text);
      const std::vector<std::int64_t> list = attribute.numbers(kIntegers);
      node.numbers[attribute.text(kName)] = list.empty() ? attribute.numbers(kInteger) : list;
      node.words[attribute.text(kName)] = attribute.text(kString);
      if (node.operation == "Constant")
        constants[node.output] = tensor_of(ProtoMessage(attribute.text(kTensor)));
    }
  }
}

}  // namespace faceveil
