//===- TestKernel.h - Kernels written in the gpu dialect --------*- C++ -*-===//

#ifndef FUSER_TEST_SUPPORT_TESTKERNEL_H
#define FUSER_TEST_SUPPORT_TESTKERNEL_H

#include "fuser/Runtime/Tensor.h"
#include "fuser/Target/PTX/KernelImage.h"

#include <regex>

namespace fuser::test {

/// A kernel that takes a pointer `%in` to read and a pointer `%out` to write.
/// Its body may also use `%thread`, `%block`, the global index `%i`, `%c0` and
/// `%c1`, all i32.
class TestKernel {
public:
  static Result<std::unique_ptr<Kernel>>
  load(Device &device, const std::string &body,
       const std::string &attributions = "") {
    std::string head = R"(gpu.module @test {
      gpu.func @test(%in: !llvm.ptr, %out: !llvm.ptr) )";
    std::string indices = R"( kernel {
        %threadIndex = gpu.thread_id x
        %blockIndex = gpu.block_id x
        %widthIndex = gpu.block_dim x
        %thread = arith.index_cast %threadIndex : index to i32
        %block = arith.index_cast %blockIndex : index to i32
        %width = arith.index_cast %widthIndex : index to i32
        %first = arith.muli %block, %width : i32
        %i = arith.addi %first, %thread : i32
        %c0 = arith.constant 0 : i32
        %c1 = arith.constant 1 : i32
    )";
    Result<KernelImage> image = compileGpuModule(
        head + attributions + indices + expand(body) + "\ngpu.return\n}}",
        device.info());
    FUSER_CHECK(image);
    return device.load(*image);
  }

  TestKernel(Device &device, const std::string &body,
             const std::string &attributions = "")
      : kernel(load(device, body, attributions).value()) {}

  Status run(uint32_t blocks, uint32_t threads, const Tensor &in,
             const Tensor &out) const {
    std::array pointers{in.data(), out.data()};
    std::array ranges{rangeOf(in, false), rangeOf(out, true)};
    return kernel->launch(
        {blocks, threads, std::as_bytes(std::span(pointers)), ranges});
  }

private:
  /// Expands `%x = LOAD %in[%i] : f32` and `STORE %x, %out[%i] : f32`.
  static std::string expand(const std::string &body) {
    std::string address = " = llvm.getelementptr $2[$3] : "
                          "(!llvm.ptr, i32) -> !llvm.ptr, $4\n";
    std::string loads = std::regex_replace(
        body, std::regex(R"((%\w+) = LOAD (%\w+)\[(%\w+)\] : (\S+))"),
        "$1_from" + address + "$1 = llvm.load $1_from : !llvm.ptr -> $4");
    return std::regex_replace(
        loads, std::regex(R"(STORE (%\w+), (%\w+)\[(%\w+)\] : (\S+))"),
        "$1_to" + address + "llvm.store $1, $1_to : $4, !llvm.ptr");
  }

  static MemoryRange rangeOf(const Tensor &tensor, bool writable) {
    return {tensor.data(), tensor.data() + tensor.layout().footprint().end,
            writable};
  }

  std::unique_ptr<Kernel> kernel;
};

} // namespace fuser::test

#endif // FUSER_TEST_SUPPORT_TESTKERNEL_H
