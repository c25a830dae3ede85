//===- Memory.cpp - Loads and stores of memory ----------------------------===//
//
// A masked load is an intrinsic rather than a branch. LLVM would move its users
// into a branch, and each load would then be awaited before the next is issued.
//
//===----------------------------------------------------------------------===//

#include "Memory.h"

#include "Arithmetic.h"
#include "fuser/Schedule/Lanes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace fuser::fusion {

static Type getMemoryType(Type element) {
  return element.isInteger(1) ? IntegerType::get(element.getContext(), 8)
                              : getRegisterType(element);
}

static Value getAddress(const Access &access) {
  Value pointer = access.pointer, offset = access.offset;
  return LLVM::GEPOp::create(access.pointer.getBuilder(), pointer.getType(),
                             getMemoryType(access.type), pointer, offset);
}

static unsigned getAlignment(const Access &access) {
  return std::min(access.run * getByteWidth(access.type), maxAccessBytes);
}

static Access getLane(const Access &access, int64_t lane) {
  if (access.run == 1)
    return {access.type, access.pointer, access.offset.lane(lane), 1,
            access.mask.lane(lane)};
  // The lanes of a run share one address, and differ by a constant.
  return {access.type, access.pointer.wrap(getAddress(access)),
          access.offset.like(lane), 1, access.mask.lane(lane)};
}

static Access withoutMask(Access access) {
  access.mask = {};
  return access;
}

/// Loads an element or a run, under one condition.
static Reg loadWhole(const Access &access) {
  ImplicitLocOpBuilder &builder = access.pointer.getBuilder();
  auto elements = VectorType::get(access.run, getMemoryType(access.type));
  // Narrow elements stay packed in words until they are used.
  int64_t bytes = access.run * getByteWidth(access.type);
  VectorType packed = getByteWidth(access.type) < 4 && bytes >= 4
                          ? VectorType::get(bytes / 4, builder.getI32Type())
                          : elements;
  Value address = getAddress(access), loaded;
  if (access.mask) {
    Value mask = vector::BroadcastOp::create(
        builder, packed.clone(builder.getI1Type()), access.mask);
    Value zeros = Reg::constant(builder, builder.getZeroAttr(packed));
    loaded = LLVM::MaskedLoadOp::create(builder, packed, address, mask, zeros,
                                        getAlignment(access));
  } else {
    loaded =
        LLVM::LoadOp::create(builder, packed, address, getAlignment(access));
  }
  return Reg(builder, loaded).regroup(elements.getElementType());
}

static Reg loadLanes(const Access &access, int64_t width) {
  Regs lanes;
  for (int64_t lane : llvm::seq(width))
    lanes.push_back(loadWhole(getLane(access, lane)));
  return Reg::join(lanes);
}

Reg Access::load() const {
  Reg value;
  if (offset.getWidth() > 1 || !isAligned)
    value = loadLanes(*this, std::max(run, offset.getWidth()));
  else if (run == 1 || !mask || mask.getWidth() == 1)
    value = loadWhole({type, pointer, offset, run, anyLane(mask)});
  else
    value = branch(
        allLanes(mask), [&] { return Regs{loadWhole(withoutMask(*this))}; },
        [&] { return Regs{loadLanes(*this, run)}; })[0];
  return type.isInteger(1) ? value.ne(0) : value;
}

Window::Window(KernelBuilder &builder, const Access &run, Reg shift,
               Bounds span)
    : type(run.type), run(run.run) {
  int64_t bytes = getByteWidth(type), piece = run.run, length = run.run;
  Access first{type, run.pointer, run.offset, run.run};
  if (shift) {
    // Wider pieces would take more registers, and more steps to shift.
    piece = std::min({piece, int64_t{4}, 2 * wordBytes / bytes});
    length += piece;
    shift = shift & (piece - 1);
    first.offset = first.offset - shift;
    this->shift = shift.resize(builder.getI32Type()) * bytes;
  }
  // Whether that many elements from this lane on are in the tensor.
  auto areInside = [&](int64_t lane, int64_t count) {
    Size starts = span.high - span.low + 2 - count;
    return (first.offset - builder.getSize(span.low) + lane)
        .below(builder.getSize(max(starts, starts * 0)));
  };
  auto load = [&](int64_t width, function_ref<Reg(int64_t)> getMask) {
    Regs words, pending;
    for (int64_t lane = 0; lane < length; lane += width) {
      Access part = getLane(first, lane);
      pending.push_back(
          loadWhole({type, part.pointer, part.offset, width, getMask(lane)}));
      if ((lane + width) * bytes % wordBytes != 0)
        continue;
      Reg packed =
          Reg::join(std::exchange(pending, {})).regroup(builder.getI32Type());
      for (int64_t word : llvm::seq(packed.getWidth()))
        words.push_back(packed.lane(word));
    }
    return words;
  };
  // At the tensor's ends the vectors do not exist, but some elements do.
  Reg isWanted = anyLane(run.mask);
  words = branch(
      both(isWanted, ~areInside(0, length)),
      [&] { return load(1, [&](int64_t lane) { return areInside(lane, 1); }); },
      [&] { return load(piece, [&](int64_t) { return isWanted; }); });
}

Reg Window::getLanes() const {
  Regs moved = words;
  int64_t count = run * getByteWidth(type) / wordBytes;
  for (int64_t step = (std::ssize(words) - count) / 2; step > 0; step /= 2) {
    Reg moves = (shift & step * wordBytes).ne(0);
    for (int64_t word : llvm::seq(std::ssize(moved) - step))
      moved[word] = moved[word + step].where(moves, moved[word]);
  }
  if (shift && getByteWidth(type) < wordBytes)
    for (int64_t word : llvm::seq(count))
      moved[word] = moved[word + 1].apply<LLVM::FshrOp>(moved[word], shift * 8);
  moved.truncate(count);
  Reg lanes = Reg::join(moved).regroup(getMemoryType(type));
  return type.isInteger(1) ? lanes.ne(0) : lanes;
}

static void storeWhole(const Access &access, Reg value) {
  when(access.mask, [&] {
    LLVM::StoreOp::create(value.getBuilder(), value, getAddress(access),
                          getAlignment(access));
  });
}

void Access::store(Reg value) const {
  if (type.isInteger(1))
    value = value.resize(getMemoryType(type), /*isUnsigned=*/true);
  auto storeLanes = [&] {
    for (int64_t lane : llvm::seq(std::max(run, offset.getWidth())))
      storeWhole(getLane(*this, lane), value.lane(lane));
    return Regs();
  };
  if (run == 1 || !isAligned) {
    storeLanes();
  } else if (!mask || mask.getWidth() == 1) {
    storeWhole(*this, value.spread(run));
  } else {
    auto storeAll = [&] {
      storeWhole(withoutMask(*this), value.spread(run));
      return Regs();
    };
    branch(allLanes(mask), storeAll, storeLanes);
  }
}

void Access::addAtomically(Reg value) const {
  for (int64_t lane : llvm::seq(offset.getWidth())) {
    Access one = getLane(*this, lane);
    when(one.mask, [&] {
      LLVM::AtomicRMWOp::create(
          value.getBuilder(),
          value.isFloat() ? LLVM::AtomicBinOp::fadd : LLVM::AtomicBinOp::add,
          getAddress(one), value.lane(lane), LLVM::AtomicOrdering::monotonic,
          /*syncscope=*/"device");
    });
  }
}

void copyAsync(KernelBuilder &builder, const Access &target,
               const Access &source, Reg count) {
  int64_t width = getByteWidth(source.type), bytes = source.run * width;
  when(count.gt(0), [&] {
    // Only the widest copy can bypass the first cache.
    builder.callNvvm(
        "cp.async." + Twine(bytes == maxAccessBytes ? "cg" : "ca") +
            ".shared.global." + Twine(bytes) + ".s",
        {count.wrap(getAddress(target)), count.wrap(getAddress(source)),
         count.resize(builder.getI32Type()) * width});
  });
}

void copyExactly(KernelBuilder &builder, const Access &target,
                 const Access &source, Reg count) {
  Reg whole = count.where(count.eq(source.run), 0);
  copyAsync(builder, target, source, whole);
  loop(count - whole, 1, {}, [&](Reg lane, const Regs &) {
    auto element = [&](const Access &run) {
      return Access{run.type, run.pointer,
                    run.offset + lane.resize(run.offset.getElementType())};
    };
    element(target).store(element(source).load());
    return Regs();
  });
}

void commitCopies(KernelBuilder &builder) {
  builder.callNvvm("cp.async.commit.group");
}

void awaitCopies(KernelBuilder &builder, int64_t pending) {
  builder.callNvvm("cp.async.wait.group",
                   Reg::constant(builder, builder.getI32IntegerAttr(pending)));
}

} // namespace fuser::fusion
