//===- Copy.cpp - A copy, as a program like any other ---------------------===//

#include "Copy.h"

#include "fuser/Runtime/Cache.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace fuser {

Result<Function> makeCopier(DType dtype, size_t rank, Device &device) {
  auto dims = llvm::map_range(llvm::seq(rank),
                              [](size_t i) { return "d" + std::to_string(i); });
  std::string text = llvm::formatv(R"(!t = !fusion.tensor<[{0}], {1}>
      func.func @copy(%source: !t) -> !t {{
        %copy = fusion.copy %source : !t
        return %copy : !t
      })",
                                   llvm::join(dims, ", "), nameOf(dtype));
  return Function::fromText(text, {.device = &device});
}

Status copyTensor(const Tensor &target, const Tensor &source,
                  const CallContext &context) {
  constexpr size_t capacity = 256;
  // Never destroyed, since the driver may be gone by then.
  static auto *copiers = new Cache<Function>(capacity);

  CacheKey key;
  key.add(&context.device, source.dtype(), source.sizes().size());
  auto copier = copiers->get(key, [&]() -> Result<Cache<Function>::Pointer> {
    Result<Function> made =
        makeCopier(source.dtype(), source.sizes().size(), context.device);
    FUSER_CHECK(made);
    return std::make_shared<const Function>(std::move(*made));
  });
  FUSER_CHECK(copier);
  FUSER_CHECK((*copier)->call({source},
                              {&context.allocator, context.stream, {target}}));
  return {};
}

} // namespace fuser
