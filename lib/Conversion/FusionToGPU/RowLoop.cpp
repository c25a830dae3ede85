//===- RowLoop.cpp - A block's tiles of rows ------------------------------===//
//
// A block that stays for many rows has few others beside it to fill its waits.
// So whatever a round reads from the tensors is on its way a round or more
// earlier.
//
//===----------------------------------------------------------------------===//

#include "RowLoop.h"

using namespace mlir;

namespace fuser::fusion {
namespace {

/// What passes from one round of the loop to the next, beside the totals.
struct Turn {
  /// The stage's buffer that has its rows, and the place of its exchanges.
  Reg buffer, parity;
  /// Its loads of one element for each row.
  Regs loaded;
};

Regs pack(const Turn &round, const Regs &sums) {
  Regs carried{round.buffer, round.parity};
  carried.append(round.loaded);
  carried.append(sums);
  return carried;
}

Turn unpack(ArrayRef<Reg> carried, Regs &sums) {
  sums.assign(carried.take_back(sums.size()));
  return {carried[0], carried[1],
          Regs(carried.drop_front(2).drop_back(sums.size()))};
}

} // namespace

void forEachRowTile(Sweeper &sweeper, function_ref<void()> body) {
  ThreadBlock &block = sweeper.block;
  KernelBuilder &builder = block.builder;
  int64_t stages = block.schedule.getStages();
  Reg zero = builder.getIndex(0);
  if (!block.schedule.getRowBlocks()) {
    if (stages)
      sweeper.stage.fill(block.rowBlock, zero);
    sweeper.stage.expect(stages - 1);
    sweeper.enterRows(block.rowBlock, zero);
    return body();
  }

  Reg step = builder.getSize(block.geometry.numRowBlocks);
  for (int64_t buffer = 0; buffer + 1 < stages; ++buffer)
    sweeper.stage.fill(block.rowBlock + step * buffer, zero + buffer);
  sweeper.loadInvariants();

  Regs &sums = sweeper.totals.getSums();
  auto iterate = [&](Reg tile, const Regs &carried) {
    auto [buffer, parity, loaded] = unpack(carried, sums);
    buffer = stages > 1 ? buffer : zero;
    Turn next{(buffer + 1).where(buffer.lt(stages - 1), 0), parity ^ 1};
    auto readAhead = [&] {
      next.loaded = sweeper.loadAhead(tile + step);
      // The buffer before this round's is the one that has just become free.
      if (stages)
        sweeper.stage.fill(tile + step * (stages - 1),
                           (buffer - 1).where(buffer.gt(0), stages - 1));
    };
    // The fence of a cluster's exchange waits for these reads. With a stage to
    // spare, they can follow it.
    if (stages > 2 && block.schedule.getCluster() > 1 &&
        block.graph.has(Node::Reduce))
      sweeper.afterExchanges = readAhead;
    else
      readAhead();
    sweeper.stage.expect(stages - (sweeper.afterExchanges ? 2 : 1));
    block.team.alternate(parity);
    sweeper.enterRows(tile, buffer, loaded);
    body();
    return pack(next, sums);
  };
  Turn first{zero, builder.getThread().like(0),
             sweeper.loadAhead(block.rowBlock)};
  unpack(loop(block.rowBlock, builder.getSize(block.geometry.numRowTiles), step,
              pack(first, sums), iterate),
         sums);
  if (stages > 1)
    awaitCopies(builder, 0);
}

} // namespace fuser::fusion
