// Follows the graph back from its outputs, and matches each unit's pattern of nodes.
#include "pipeline/detect/yunet_file.hpp"

#include <fmt/format.h>

#include <optional>

#include "faceveil/error.hpp"
#include "faceveil/files.hpp"
#include "host/detect/yunet/network_builder.hpp"
#include "pipeline/detect/onnx_graph.hpp"

namespace faceveil {
namespace {

namespace net = kernels::yunet;

class YuNetReader {
 public:
  explicit YuNetReader(const std::string& bytes) : graph_(bytes) {
    for (const Node& node : graph_.nodes) makers_[node.output] = &node;
  }

  net::Network read() && {
    // The backbone's order lets each row pass from unit to unit.
    for (const Node& node : graph_.nodes) {
      if (node.operation == "Relu") read_unit(node);
    }
    require(builder_.has_value());
    for (const int stride : {8, 16, 32}) read_head(stride);
    net::Network network = std::move(*builder_).finish();
    for (int shift = 3; const net::Unit& head : std::span(network.units).last(3))
      require(head.shift == shift++);
    return network;
  }

 private:
  using Node = OnnxGraph::Node;
  using Numbers = std::vector<std::int64_t>;

  static void require(bool expected) {
    if (!expected) throw Error("its layers are not those of YuNet, with weights of 32-bit floats");
  }
  static bool has(const Node& node, const std::string& name, const Numbers& wanted,
                  const Numbers& usual = {}) {
    return (node.numbers.contains(name) ? node.numbers.at(name) : usual) == wanted;
  }

  const Node* maker(const std::string& value, std::string_view operation) const {
    const auto found = makers_.find(value);
    const bool fits = found != makers_.end() && found->second->operation == operation &&
                      !found->second->inputs.empty();
    return fits ? found->second : nullptr;
  }
  const Node& only_maker(const std::string& value, std::string_view operation) const {
    require(maker(value, operation) != nullptr);
    return *maker(value, operation);
  }
  const OnnxGraph::Tensor& constant(const Node& node, std::size_t input) const {
    require(input < node.inputs.size() && graph_.constants.contains(node.inputs[input]));
    return graph_.constants.at(node.inputs[input]);
  }
  int unit_of(const std::string& value) const {
    require(units_.contains(value));
    return units_.at(value);
  }

  // [factor][channel], with the biases as a last factor.
  struct Filter {
    int factors, channels;
    std::vector<float> weights;
  };
  Filter filter(const Node& node, int side, int stride, bool depthwise) const {
    const auto& [shape, values] = constant(node, 1);
    const std::vector<float>& biases = constant(node, 2).values;
    const std::int64_t out = std::ssize(biases);
    require(out > 0 && shape.size() == 4 && shape[1] > 0 && shape[1] <= (depthwise ? 1 : 64) &&
            shape == Numbers{out, shape[1], side, side} &&
            std::ssize(values) == out * shape[1] * side * side &&
            has(node, "group", {depthwise ? out : 1}, {1}) &&
            has(node, "strides", {stride, stride}, {1, 1}) &&
            has(node, "pads", Numbers(4, side / 2), Numbers(4, 0)) &&
            has(node, "dilations", {1, 1}, {1, 1}));
    Filter result = {static_cast<int>(shape[1]) * side * side, static_cast<int>(out)};
    for (int factor = 0; factor < result.factors; ++factor) {
      for (int c = 0; c < out; ++c) result.weights.push_back(values[c * result.factors + factor]);
    }
    result.weights.insert(result.weights.end(), biases.begin(), biases.end());
    return result;
  }

  net::Unit reading(const std::string& value) const {
    if (value == stem_) return {net::Input::Stem};
    if (const Node* pool = maker(value, "MaxPool")) {
      require(has(*pool, "kernel_shape", {2, 2}) && has(*pool, "strides", {2, 2}) &&
              has(*pool, "pads", Numbers(4, 0), Numbers(4, 0)));
      return {net::Input::Pooled, unit_of(pool->inputs[0])};
    }
    if (const Node* sum = maker(value, "Add")) {
      require(sum->inputs.size() == 2);
      const Node& resize = only_maker(sum->inputs[1], "Resize");
      require(!resize.words.contains("mode") || resize.words.at("mode") == "nearest");
      return {net::Input::Merged, unit_of(sum->inputs[0]), unit_of(resize.inputs[0])};
    }
    return {net::Input::Plain, unit_of(value)};
  }

  struct Separable {
    std::string input;
    Filter pointwise, depthwise;
  };
  Separable separable(const std::string& value) const {
    const Node& second = only_maker(value, "Conv");
    const Node& first = only_maker(second.inputs[0], "Conv");
    Separable both = {first.inputs[0], filter(first, 1, 1, false), filter(second, 3, 1, true)};
    require(both.pointwise.channels == both.depthwise.channels);
    both.pointwise.weights.insert(both.pointwise.weights.end(), both.depthwise.weights.begin(),
                                  both.depthwise.weights.end());
    return both;
  }

  void read_unit(const Node& relu) {
    require(!relu.inputs.empty());
    if (!builder_) {
      const Node& stem = only_maker(relu.inputs[0], "Conv");
      const Filter weights = filter(stem, 3, 2, false);
      require(stem.inputs[0] == graph_.input && weights.channels == net::kStemChannels);
      builder_.emplace(weights.weights);
      stem_ = relu.output;
      return;
    }
    const Separable both = separable(relu.inputs[0]);
    net::Unit unit = reading(both.input);
    unit.in = both.pointwise.factors;
    unit.out = both.pointwise.channels;
    units_[relu.output] = builder_->add(unit, both.pointwise.weights);
  }

  // A stride's four outputs read one map, and so become one unit.
  void read_head(int stride) {
    struct Part {
      const char* name;
      int first, channels;
    };
    constexpr Part kParts[] = {{"cls", net::kClass, 1},
                               {"obj", net::kObject, 1},
                               {"bbox", net::kBox, 4},
                               {"kps", net::kLandmarks, 10}};
    std::optional<Separable> first;
    std::vector<float> weights;
    for (const Part& part : kParts) {
      std::string value = fmt::format("{}_{}", part.name, stride);
      if (part.channels == 1) value = only_maker(value, "Sigmoid").inputs[0];
      const Node& transpose = only_maker(only_maker(value, "Reshape").inputs[0], "Transpose");
      const Separable both = separable(transpose.inputs[0]);
      if (!first) first = both;
      require(has(transpose, "perm", {0, 2, 3, 1}) && both.pointwise.channels == part.channels &&
              both.input == first->input && both.pointwise.factors == first->pointwise.factors);
      const std::vector<float>& own = both.pointwise.weights;
      weights.resize(own.size() / part.channels * net::kChannelGroup);
      for (std::size_t i = 0; i < own.size(); ++i) {
        weights[i / part.channels * net::kChannelGroup + part.first + i % part.channels] = own[i];
      }
    }
    net::Unit unit = reading(first->input);
    unit.in = first->pointwise.factors;
    unit.out = net::kChannelGroup;
    unit.is_head = true;
    builder_->add(unit, weights);
  }

  OnnxGraph graph_;
  std::map<std::string, const Node*> makers_;
  std::map<std::string, int> units_;  // by the value that each makes
  std::string stem_;
  std::optional<host::yunet::NetworkBuilder> builder_;
};

}  // namespace

net::Network read_yunet(const std::filesystem::path& model) {
  constexpr std::uintmax_t kMaxBytes = 32 << 20;  // a hundred times the real one
  std::error_code failure;
  const std::uintmax_t size = std::filesystem::file_size(model, failure);
  if (failure)
    throw Error(fmt::format("cannot read the model {}: {}", model.string(), failure.message()));
  const std::string bytes = size > kMaxBytes ? "" : read_input(model);
  try {
    if (bytes.empty()) throw Error(fmt::format("it has {} bytes", size));
    return YuNetReader(bytes).read();
  } catch (const Error& cause) {
    throw Error(fmt::format("{} is not a YuNet model: {}; 'faceveil models --download' fetches one",
                            model.string(), cause.what()));
  }
}

}  // namespace faceveil
