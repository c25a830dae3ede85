//===- DTypeTest.cpp - Conversions of single elements ---------------------===//

#include "fuser/Runtime/DType.h"

#include <gtest/gtest.h>

#include <cmath>

namespace fuser {
namespace {

double decode(DType type, uint64_t bits) {
  return loadElement(type, reinterpret_cast<std::byte *>(&bits));
}

uint64_t encode(DType type, double value) {
  uint64_t bits = 0;
  storeElement(type, value, reinterpret_cast<std::byte *>(&bits));
  return bits;
}

double convert(DType type, double value) {
  return decode(type, encode(type, value));
}

TEST(DTypeTest, NarrowFloatsHaveTheirPublishedLimits) {
  EXPECT_EQ(decode(DType::F8E4M3, 0x7E), 448);
  EXPECT_EQ(decode(DType::F8E4M3, 0x01), 0x1p-9);
  EXPECT_EQ(decode(DType::F8E5M2, 0x7B), 57344);
  EXPECT_EQ(decode(DType::F8E5M2, 0x81), -0x1p-16);
  EXPECT_EQ(decode(DType::F16, 0x7BFF), 65504);
  EXPECT_EQ(decode(DType::F16, 0x0001), 0x1p-24);
  EXPECT_EQ(decode(DType::BF16, 0x7F7F), 0x1.FEp127);
  EXPECT_EQ(decode(DType::BF16, 0x0001), 0x1p-133);
}

TEST(DTypeTest, NarrowFloatsRoundThroughF32ToNearestEven) {
  for (DType type : {DType::F8E4M3, DType::F8E5M2, DType::F16, DType::BF16}) {
    for (uint64_t code = 0; std::isfinite(decode(type, code + 1)); ++code) {
      double low = decode(type, code), high = decode(type, code + 1);
      double tie = (low + high) / 2;
      ASSERT_EQ(encode(type, low), code) << type;
      ASSERT_EQ(encode(type, std::nextafterf(tie, low)), code) << type;
      ASSERT_EQ(encode(type, tie), code + code % 2) << type;
      ASSERT_EQ(encode(type, std::nextafterf(tie, high)), code + 1) << type;
      ASSERT_EQ(encode(type, std::nextafter(tie, high)), encode(type, tie));
    }
  }
}

TEST(DTypeTest, FloatsOverflowToInfinityOrNaN) {
  EXPECT_EQ(convert(DType::F8E4M3, 464), 448);
  EXPECT_TRUE(std::isnan(convert(DType::F8E4M3, 465)));
  EXPECT_TRUE(std::isnan(convert(DType::F8E4M3, -INFINITY)));
  EXPECT_EQ(convert(DType::F16, 65519), 65504);
  EXPECT_EQ(convert(DType::F16, 65520), INFINITY);
  for (DType type : {DType::F8E5M2, DType::F16, DType::BF16, DType::F32}) {
    EXPECT_EQ(convert(type, -1e300), -INFINITY) << type;
    EXPECT_TRUE(std::isnan(convert(type, NAN))) << type;
    EXPECT_TRUE(std::signbit(convert(type, -1e-300))) << type;
  }
}

TEST(DTypeTest, IntegersTruncateAndSaturate) {
  EXPECT_EQ(convert(DType::I32, -2.9), -2);
  EXPECT_EQ(convert(DType::I8, 200), 127);
  EXPECT_EQ(convert(DType::U8, -1), 0);
  EXPECT_EQ(convert(DType::I16, -INFINITY), -32768);
  EXPECT_EQ(convert(DType::I32, NAN), 0);
  EXPECT_EQ(encode(DType::I64, 0x1p63), uint64_t{INT64_MAX});
}

TEST(DTypeTest, AllButZeroIsTrue) {
  EXPECT_EQ(encode(DType::Bool, -0.0), 0U);
  EXPECT_EQ(encode(DType::Bool, 0.25), 1U);
  EXPECT_EQ(encode(DType::Bool, NAN), 1U);
}

} // namespace
} // namespace fuser
