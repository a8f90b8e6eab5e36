// The parts of an ONNX file that describe a convolutional network.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace faceveil {

struct OnnxGraph {
  // Throws Error unless the bytes are a model's.
  explicit OnnxGraph(const std::string& bytes);

  struct Tensor {
    std::vector<std::int64_t> shape;
    std::vector<float> values;  // none unless they are 32-bit floats
  };
  struct Node {
    std::string operation, output;
    std::vector<std::string> inputs;
    std::map<std::string, std::vector<std::int64_t>> numbers;
    std::map<std::string, std::string> words;
  };

  std::string input;
  std::vector<Node> nodes;  // each after those that it reads
  std::map<std::string, Tensor> constants;
};

}  // namespace faceveil
