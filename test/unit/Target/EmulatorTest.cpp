//===- EmulatorTest.cpp - The faults that the emulator reports ------------===//

#include "fuser/Target/Emulator/Emulator.h"

#include "Support/Results.h"
#include "Support/TestKernel.h"

#include <cmath>
#include <set>

using namespace fuser;
using namespace fuser::test;
using testing::Each;
using testing::IsNan;

namespace {

class EmulatorTest : public testing::Test {
protected:
  void TearDown() override { setEmulatorSeed(0); }

  Tensor zeros(int64_t count) {
    return Tensor::fromValues(device, DType::I32, {count},
                              std::vector<double>(count))
        .value();
  }

  /// Runs on `in` and `out`, with `%tile` as shared memory.
  Status run(uint32_t blocks, uint32_t threads, const std::string &body) {
    return TestKernel(device, body, "workgroup(%tile: memref<64xi32, 3>)")
        .run(blocks, threads, in, out);
  }

  Device &device = emulatorDevice();
  Tensor in = zeros(64), out = zeros(64);
};

const char *const copyWords = R"(
  %x = LOAD %in[%i] : i32
  STORE %x, %out[%i] : i32)";

/// Begins a region for the first 16 threads.
const std::string ifLow = R"(
  %sixteen = arith.constant 16 : i32
  %lanes = arith.constant 32 : i32
  %low = arith.cmpi ult, %thread, %sixteen : i32
  scf.if %low {
)";

TEST_F(EmulatorTest, FreshMemoryIsPoisoned) {
  Tensor fresh = Tensor::empty(device, Layout::dense(DType::F32, {5})).value();
  EXPECT_THAT(fresh.toValues().value(), Each(IsNan()));
}

TEST_F(EmulatorTest, FreedMemoryIsPoisonedAndRefused) {
  in = Tensor(device, in.data(), in.layout());
  EXPECT_THAT(std::vector(in.data(), in.data() + 256), Each(std::byte{0xFF}));
  EXPECT_ERROR(in.toValues(), Device, "used after it was freed");
  EXPECT_ERROR(run(1, 1, copyWords), Device, "used after it was freed");
}

TEST_F(EmulatorTest, ACopyMustStayInItsBlock) {
  EXPECT_ERROR(device.copyOnDevice(out.data() + 4, in.data(), 256, {}), Device,
               "256 bytes at offset 4 overrun a block of 256 bytes");
}

TEST_F(EmulatorTest, EachBlockGetsPoisonedSharedMemory) {
  ASSERT_OK(run(2, 32, R"(
    %x = memref.load %tile[%threadIndex] : memref<64xi32, 3>
    memref.store %i, %tile[%threadIndex] : memref<64xi32, 3>
    STORE %x, %out[%i] : i32)"));
  EXPECT_THAT(out.toValues().value(), Each(-1));
}

TEST_F(EmulatorTest, ReportsAReadPastTheEndAndStaysUsable) {
  EXPECT_ERROR(run(5, 13, copyWords), Device,
               "kernel 'test': thread 12 of block 4 reads out of bounds: 4 "
               "bytes at offset 256 of range 0, which has 256 bytes");
  EXPECT_OK(run(4, 16, copyWords));
}

TEST_F(EmulatorTest, ReportsAWriteBeforeTheStart) {
  EXPECT_ERROR(run(1, 1, R"(%before = arith.subi %i, %c1 : i32
                            STORE %i, %out[%before] : i32)"),
               Device, "writes out of bounds: 4 bytes at offset -4 of range 1");
}

TEST_F(EmulatorTest, ReportsAVectorThatStraddlesTheEnd) {
  in = zeros(3);
  EXPECT_ERROR(run(1, 1, R"(%x = LOAD %in[%c0] : vector<4xi32>
                            STORE %x, %out[%c0] : vector<4xi32>)"),
               Device, "reads out of bounds: 16 bytes at offset 0");
}

TEST_F(EmulatorTest, ReportsAWriteToAnInput) {
  EXPECT_ERROR(run(1, 1, "STORE %i, %in[%c0] : i32"), Device, "read-only");
  EXPECT_ERROR(
      run(1, 1, "%x = llvm.atomicrmw add %in, %i monotonic : !llvm.ptr, i32"),
      Device, "read-only");
}

TEST_F(EmulatorTest, ReportsAMisalignedVector) {
  in = in.view({8}, {1}, 1).value();
  EXPECT_ERROR(run(1, 1, R"(
    %x = llvm.load %in {alignment = 16} : !llvm.ptr -> vector<4xi32>
    STORE %x, %out[%c0] : vector<4xi32>)"),
               Device, "expected a multiple of 16, got a remainder of 4");
}

TEST_F(EmulatorTest, ChecksTheBoundsOfSharedMemory) {
  EXPECT_ERROR(
      run(1, 65, "memref.store %i, %tile[%threadIndex] : memref<64xi32, 3>"),
      Device, "offset 256 of on-chip array 0");
}

TEST_F(EmulatorTest, ReportsABarrierThatSomeThreadsSkip) {
  EXPECT_ERROR(run(1, 64, ifLow + "gpu.barrier }"), Device,
               "diverges at a barrier: only 16 of 64 threads reach it");
}

TEST_F(EmulatorTest, ReportsThreadsAtDifferentBarriers) {
  EXPECT_ERROR(run(1, 64, ifLow + R"(
      gpu.barrier
      STORE %i, %out[%c0] : i32
    } else {
      gpu.barrier
    })"),
               Device, "diverges at a barrier: thread");
}

TEST_F(EmulatorTest, ReportsAShuffleThatSomeLanesSkip) {
  EXPECT_ERROR(run(1, 32, ifLow + R"(
      %x, %valid = gpu.shuffle xor %i, %sixteen, %lanes : i32
      STORE %x, %out[%i] : i32
    })"),
               Device, "diverges at a shuffle: only 16 of its lanes reach it");
}

TEST_F(EmulatorTest, ReportsLanesAtDifferentShuffles) {
  EXPECT_ERROR(run(1, 32, ifLow + R"(
      %x, %valid = gpu.shuffle xor %i, %sixteen, %lanes : i32
      STORE %x, %out[%i] : i32
    } else {
      %y, %valid = gpu.shuffle up %i, %sixteen, %lanes : i32
      STORE %y, %out[%i] : i32
    })"),
               Device, "diverges at a shuffle: thread");
}

TEST_F(EmulatorTest, ALaneThatDoesNotExistGivesPoison) {
  ASSERT_OK(run(4, 16, R"(
    %sixteen = arith.constant 16 : i32
    %lanes = arith.constant 32 : i32
    %x, %valid = gpu.shuffle xor %i, %sixteen, %lanes : i32
    STORE %x, %out[%i] : i32)"));
  EXPECT_THAT(out.toValues().value(), Each(-1));
}

TEST_F(EmulatorTest, ReportsWhatWouldTrapTheHost) {
  std::string divide = R"(
    %a = LOAD %in[%c0] : i32
    %b = LOAD %in[%c1] : i32
    %q = arith.divsi %a, %b : i32
    STORE %q, %out[%c0] : i32)";
  EXPECT_ERROR(run(1, 1, divide), Device, "divides an integer by 0");
  in = Tensor::fromValues(device, DType::I32, {2}, {INT32_MIN, -1}).value();
  EXPECT_ERROR(run(1, 1, divide), Device, "divides the lowest integer by -1");
  EXPECT_ERROR(run(1, 1, "llvm.intr.trap"), Device, "traps");
}

TEST_F(EmulatorTest, TheSeedDecidesARace) {
  TestKernel race(device, "STORE %i, %out[%c0] : i32");
  auto winners = [&](uint32_t blocks, uint32_t threads) {
    std::vector<double> seen;
    for (uint64_t seed = 0; seed < 8; ++seed) {
      setEmulatorSeed(seed);
      EXPECT_OK(race.run(blocks, threads, in, out));
      seen.push_back(out.toValues().value()[0]);
    }
    return seen;
  };
  for (auto [blocks, threads] : {std::pair(1, 64), {64, 1}}) {
    std::vector<double> seen = winners(blocks, threads);
    EXPECT_GT(std::set(seen.begin(), seen.end()).size(), 1U);
    EXPECT_EQ(winners(blocks, threads), seen);
  }
}

TEST_F(EmulatorTest, RejectsWhatItHasNoTwinFor) {
  EXPECT_ERROR(TestKernel::load(device, R"(%x = nvvm.read.ptx.sreg.clock : i32
                                           STORE %x, %out[%c0] : i32)"),
               InvalidProgram, "'llvm.nvvm.read.ptx.sreg.clock'");
  EXPECT_ERROR(
      TestKernel::load(
          device, R"(llvm.inline_asm has_side_effects "exit;", "" : () -> ())"),
      InvalidProgram, "the inline PTX 'exit;'");
}

TEST_F(EmulatorTest, RejectsMoreSharedMemoryThanAGpuHas) {
  EXPECT_ERROR(
      TestKernel::load(
          device, "memref.store %i, %tile[%threadIndex] : memref<12289xi32, 3>",
          "workgroup(%tile: memref<12289xi32, 3>)"),
      InvalidProgram, "at most 49152 bytes of shared memory");
}

TEST_F(EmulatorTest, ChecksALaunchAgainstTheKernelsPromises) {
  KernelImage image = compileGpuModule(R"(
    gpu.module @m {
      gpu.func @k(%p: !llvm.ptr {llvm.align = 16 : i64}) kernel
          attributes {known_block_size = array<i32: 64, 1, 1>} {
        gpu.return
      }
    })",
                                       device.info())
                          .value();
  std::unique_ptr<Kernel> kernel = device.load(image).value();
  std::byte *pointer = in.data();
  std::span parameters = std::as_bytes(std::span(&pointer, 1));
  EXPECT_OK(kernel->launch({1, 64, parameters}));
  EXPECT_ERROR(kernel->launch({0, 64, parameters}), Device, "got 0 of 64");
  EXPECT_ERROR(kernel->launch({1, 32, parameters}), Device,
               "expected blocks of 64 threads, got 32");
  EXPECT_ERROR(kernel->launch({1, 64, parameters.first(4)}), Device,
               "expected 8 bytes of parameters, got 4");
  pointer += 8;
  EXPECT_ERROR(kernel->launch({1, 64, parameters}), Device, "misaligned");
}

} // namespace
