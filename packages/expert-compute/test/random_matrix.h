// Random weights, both as they are handed to the addon and as the floats that those stand for.
#pragma once

#include <cmath>
#include <random>

#include "../native/expert.h"

namespace llmkit {

class RandomMatrix {
 public:
  RandomMatrix(const MatrixFormat& format, size_t rows, size_t columns, float bound, std::mt19937& random)
      : floats(rows * columns), rows_(rows), scaling_(format.scaling) {
    if (const auto dtype = enumeratorNamed<DType>(format.weightType)) {
      for (float& value : floats) value = std::uniform_real_distribution<float>(-bound, bound)(random);
      bytes.resize(floats.size() * bytesPerElement(*dtype));
      convert(floats.data(), DType::fp32, bytes.data(), *dtype, floats.size());
      convert(bytes.data(), *dtype, floats.data(), DType::fp32, floats.size());
      return;
    }
    const std::vector<float> numbers = numbersOf(format.weightType);
    const auto [lowest, highest] = std::minmax_element(numbers.begin(), numbers.end());
    const float unit = std::exp2(std::floor(std::log2(2 * bound / (*highest - *lowest))));
    for (size_t at = 0; at < floats.size(); at++) {
      if (at % columns % scaling_.groupSize == 0) drawGroup(at % columns, unit, numbers.size() / 2, random);
      size_t code = random() % numbers.size();
      // These two codes of E4M3 are NaN.
      if (format.weightType == "e4m3" && code % 128 == 127) code = 0;
      bytes.push_back(static_cast<char>(code));
      floats[at] = scale_ * numbers[code] - min_;
    }
  }

  StoredRow storedRow(size_t row) const {
    const auto rowOf = [&](const auto& values) { return values.empty() ? nullptr : &values[values.size() / rows_ * row]; };
    return {rowOf(bytes), rowOf(scales_), rowOf(mins_), rowOf(superScales_), rowOf(superMins_)};
  }

  std::vector<float> floats;
  std::vector<char> bytes;

 private:
  // The number that each code stands for.
  static std::vector<float> numbersOf(const std::string& type) {
    if (type == "fp4") return {0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6};
    if (type == "iq4") return {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
    const int count = type == "e4m3" ? 256 : 1 << (type.back() - '0');
    std::vector<float> numbers;
    for (int code = 0; code < count; code++) {
      if (type == "e4m3") {
        const int exponent = code / 8 % 16;
        const float magnitude = exponent == 0 ? std::ldexp(code % 8, -9) : std::ldexp(8 + code % 8, exponent - 10);
        numbers.push_back(code < 128 ? magnitude : -magnitude);
      } else if (type == "int8") {
        numbers.push_back(static_cast<int8_t>(code));
      } else {
        numbers.push_back(type[0] == 'u' ? code : code - count / 2);
      }
    }
    return numbers;
  }

  // The scales have so few bits that every type holds them exactly.
  void drawGroup(size_t column, float unit, float middleCode, std::mt19937& random) {
    const bool hasSuperblocks = scaling_.scaleType == ScaleType::superblock;
    const float eighths = scaling_.scaleType == ScaleType::e8m0 ? 8 << random() % 2 : 8 + random() % 8;
    if (hasSuperblocks && column % kIntegerBlockDepth == 0) {
      superScales_.push_back(unit / (8 << random() % 2));
      if (scaling_.minType == MinType::superblock) superMins_.push_back(superScales_.back() * middleCode);
    }
    scale_ = eighths * (hasSuperblocks ? superScales_.back() : unit / 8);
    scales_.push_back(hasSuperblocks ? eighths : scale_ / scaling_.factor);
    if (scaling_.minType == MinType::none) return;
    const float shift = random() % 2;
    const bool isWhole = scaling_.minType == MinType::superblock;
    min_ = isWhole ? (eighths - shift) * superMins_.back() : (middleCode - shift) * scale_;
    mins_.push_back(isWhole ? eighths - shift : scaling_.minType == MinType::zeroPoint ? middleCode - shift : min_);
  }

  const size_t rows_;
  const Scaling scaling_;
  std::vector<float> scales_;
  std::vector<float> mins_;
  std::vector<float> superScales_;
  std::vector<float> superMins_;
  // Those of the group that is being drawn.
  float scale_ = 0;
  float min_ = 0;
};

}  // namespace llmkit
