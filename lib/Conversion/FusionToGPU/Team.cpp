//===- Team.cpp - The threads that share a row ----------------------------===//
//
// Members in one warp exchange values by shuffles. Where a team spans warps,
// each warp publishes its result in shared memory, and after a barrier all
// combine those in the same order, reading the other blocks' in a cluster. Both
// ways carry 32-bit words.
//
//===----------------------------------------------------------------------===//

#include "Team.h"

#include "Arithmetic.h"
#include "Memory.h"
#include "fuser/Schedule/Geometry.h"
#include "fuser/Schedule/Lanes.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace mlir;

namespace fuser::fusion {

static Regs toWords(Reg value) {
  Builder &builder = value.getBuilder();
  // LLVM would store the low word straight from the 64-bit register, which
  // ptxas takes for a conversion of the float to an integer.
  if (value.getElementType().isF64())
    return {callIntrinsic("llvm.nvvm.d2i.lo", value, builder.getI32Type()),
            callIntrinsic("llvm.nvvm.d2i.hi", value, builder.getI32Type())};
  Reg bits = value.bitcast(builder.getIntegerType(value.getBits()));
  Regs words{bits.resize(builder.getI32Type())};
  if (value.getBits() == 64)
    words.push_back((bits >> 32).resize(builder.getI32Type()));
  return words;
}

/// A value of the same type as `like`, from the words that `next` gives.
static Reg fromWords(Reg like, function_ref<Reg()> next) {
  Type type = like.getBuilder().getIntegerType(like.getBits());
  Reg bits = next().resize(type, /*isUnsigned=*/true);
  if (like.getBits() == 64)
    bits = bits | next().resize(type, /*isUnsigned=*/true) << 32;
  return bits.bitcast(like.getElementType());
}

/// Stores the values' words at `slot`, and then `step` apart.
static void writeWords(ArrayRef<Reg> values, Reg memory, Reg slot,
                       int64_t step) {
  for (Reg value : values)
    for (Reg word : toWords(value))
      Access{word.getElementType(), memory, std::exchange(slot, slot + step)}
          .store(word);
}

static Regs flatten(ArrayRef<Partial> partials) {
  Regs values;
  for (const Partial &partial : partials)
    llvm::append_range(values, partial.state);
  return values;
}

Team::Team(KernelBuilder &builder, Axis inner, int64_t numTeams,
           int64_t numMembers, int64_t cluster)
    : builder(builder), numTeams(numTeams), numMembers(numMembers),
      cluster(cluster), stride(inner == Axis::Rows ? numTeams : 1),
      inWarp(std::clamp<int64_t>(warpSize / stride, 1, numMembers)),
      numWarps(numMembers / inWarp), thread(builder.getThread()) {
  int64_t along = inner == Axis::Rows ? numTeams : numMembers;
  number = thread.apply<arith::RemUIOp>(along);
  member = thread.apply<arith::DivUIOp>(along);
  if (inner == Axis::Columns)
    std::swap(number, member);
}

void Team::synchronize(Fence fence) {
  if (cluster == 1)
    return builder.synchronize();
  // A full fence would also wait for the thread's stores to the tensors.
  if (fence == Fence::Shared)
    builder.callNvvm("fence.release.sync_restrict.space.cta.scope.cluster");
  builder.callNvvm(fence == Fence::All
                       ? "barrier.cluster.arrive.aligned"
                       : "barrier.cluster.arrive.relaxed.aligned");
  builder.callNvvm("barrier.cluster.wait.aligned");
}

void Team::finishExchanges() {
  if (wordsUsed != 0 && cluster > 1)
    synchronize(Fence::None);
}

Reg Team::shuffle(Reg value, Reg operand, gpu::ShuffleMode mode) {
  Value width = thread.like(std::min(warpSize, numTeams * numMembers));
  Regs words = toWords(value);
  const Reg *word = words.begin();
  return fromWords(value, [&] {
    return value.wrap(gpu::ShuffleOp::create(builder, Value(*word++),
                                             Value(operand), width, mode)
                          .getShuffleResult());
  });
}

void Team::reduceInWarp(Partial &partial, int64_t members) {
  for (int64_t distance = 1; distance < members; distance *= 2) {
    Regs own = partial.state, other;
    for (Reg value : own)
      other.push_back(shuffle(value, thread.like(distance * stride),
                              gpu::ShuffleMode::XOR));
    if (!partial.combiner.isSymmetric()) {
      Reg first = (member & distance).eq(0);
      for (auto [a, b] : llvm::zip(own, other))
        std::tie(a, b) = std::pair(a.where(first, b), b.where(first, a));
    }
    partial.state = partial.combiner.combine(own, other);
  }
}

int64_t Team::countWords(ArrayRef<Reg> values) const {
  int64_t words = 0;
  for (Reg value : values)
    words += llvm::divideCeilSigned(value.getBits(), 32);
  return words * numWarps * numTeams;
}

/// Finds words that no member still reads.
Reg Team::reserve(int64_t words) {
  int64_t bytes = words * wordBytes, places = parity ? 2 : 1;
  wordsUsed += places * words;
  if (wordsUsed <= teamWords) {
    Reg first = builder.getShared(builder.reserveShared(places * bytes));
    return parity ? builder.advance(first, parity * bytes) : first;
  }
  if (!overflow)
    overflow = builder.reserveShared(overflowWords * wordBytes);
  synchronize(Fence::None);
  return builder.getShared(overflow);
}

/// Shares the values of each warp's last member, and returns where they are.
Reg Team::publish(ArrayRef<Reg> values) {
  Reg words = reserve(countWords(values));
  when((member & (inWarp - 1)).eq(inWarp - 1), [&] {
    writeWords(values, words,
               (member >> llvm::Log2_64(inWarp)) * numTeams + number,
               numWarps * numTeams);
  });
  synchronize(Fence::Shared);
  return words;
}

/// Reads what a warp of this team published from `position` on, and moves on.
/// The warps of a cluster are numbered block by block.
Regs Team::fetch(Reg words, int64_t &position, ArrayRef<Reg> like, Reg warp) {
  if (cluster > 1) {
    words = builder.callNvvm("mapa.shared.cluster",
                             {words, warp.apply<arith::DivUIOp>(numWarps)},
                             builder.getType<LLVM::LLVMPointerType>(
                                 llvm::NVPTXAS::ADDRESS_SPACE_SHARED_CLUSTER));
    warp = warp.apply<arith::RemUIOp>(numWarps);
  }
  Reg slot = warp * numTeams + number;
  return llvm::map_to_vector<4>(like, [&](Reg value) {
    return fromWords(value, [&] {
      return Access{builder.getI32Type(), words,
                    slot +
                        std::exchange(position, position + numWarps * numTeams)}
          .load();
    });
  });
}

/// The members of a warp split the reading among them.
void Team::combineWarps(MutableArrayRef<Partial> partials, Reg words) {
  int64_t count = numWarps * cluster;
  int64_t readers = std::min<int64_t>(inWarp, llvm::PowerOf2Ceil(count));
  for (int64_t first = 0; first < count; first += readers) {
    int64_t position = 0;
    Reg warp = (member & (readers - 1)) + first;
    Reg exists = first + readers > count ? warp.lt(count) : Reg();
    for (auto &[combiner, state] : partials) {
      Regs other = combiner.keep(
          fetch(words, position, state, warp.where(exists, 0)), exists);
      state = first == 0 ? other : combiner.combine(state, other);
    }
  }
  for (Partial &partial : partials)
    reduceInWarp(partial, readers);
}

void Team::reduceAcrossWarps(MutableArrayRef<Partial> partials) {
  Regs values = flatten(partials);
  Reg words = publish(values);
  int64_t needed = countWords(values) / numWarps;
  if (cluster <= 2 || numWarps == 1 || wordsUsed + 2 * needed > teamWords) {
    combineWarps(partials, words);
    return;
  }

  // Reading other blocks is slow, so the first warp does it for all.
  Reg results = reserve(needed);
  when(member.lt(inWarp), [&] {
    combineWarps(partials, words);
    when(member.eq(0),
         [&] { writeWords(flatten(partials), results, number, numTeams); });
  });
  builder.synchronize();
  const Reg *like = values.begin();
  Reg slot = number;
  for (Partial &partial : partials)
    for (Reg &value : partial.state)
      value = fromWords(*like++, [&] {
        return Access{builder.getI32Type(), results,
                      std::exchange(slot, slot + numTeams)}
            .load();
      });
}

void Team::allReduce(MutableArrayRef<Partial> partials) {
  for (Partial &partial : partials)
    reduceInWarp(partial, inWarp);
  while (numWarps * cluster > 1 && !partials.empty()) {
    size_t count = 1;
    for (int64_t words = countWords(partials.front().state);
         count < partials.size() &&
         (words += countWords(partials[count].state)) <= teamWords;)
      ++count;
    reduceAcrossWarps(partials.take_front(count));
    partials = partials.drop_front(count);
  }
}

Team::Prefix Team::scan(Reg value) {
  Reg zero = value.like(0);
  Reg lane = thread & (warpSize - 1), rank = member & (inWarp - 1);
  auto fromEarlier = [&](Reg sum, int64_t distance) {
    Reg exists = rank.ge(distance);
    return shuffle(sum, (lane - distance * stride).where(exists, lane),
                   gpu::ShuffleMode::IDX)
        .where(exists, zero);
  };
  for (int64_t distance = 1; distance < inWarp; distance *= 2)
    value = fromEarlier(value, distance) + value;
  Reg before = inWarp > 1 ? fromEarlier(value, 1) : zero;
  if (numWarps == 1)
    return {before, inWarp > 1 ? shuffle(value, lane | (inWarp - 1) * stride,
                                         gpu::ShuffleMode::IDX)
                               : value};

  Reg words = publish(value);
  Reg total = zero, earlierWarps = zero;
  for (int64_t warp : llvm::seq(numWarps)) {
    earlierWarps = total.where(member.ge(warp * inWarp), earlierWarps);
    int64_t position = 0;
    total = total + fetch(words, position, value, thread.like(warp))[0];
  }
  // The next step of a loop writes to the same place.
  builder.synchronize();
  return {earlierWarps + before, total};
}

} // namespace fuser::fusion
