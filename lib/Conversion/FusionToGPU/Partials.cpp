//===- Partials.cpp - Reductions that a later pass finishes ---------------===//

#include "Partials.h"

using namespace mlir;

namespace fuser::fusion {

WorkspaceArray::WorkspaceArray(KernelBuilder &builder, const Regs &like,
                               Size numParts, Size numOutputs, int64_t run)
    : numParts(numParts), builder(&builder), run(run),
      stride(ceilDiv(numOutputs, run) * run) {
  for (Reg field : like) {
    Type type = field.getElementType();
    fields.emplace_back(
        type, builder.reserveWorkspace(numParts * stride * getByteWidth(type)));
  }
}

Access WorkspaceArray::getAccess(size_t field, Reg part, Reg output,
                                 Reg mask) const {
  // The limits on a kernel's indices say nothing of its workspace.
  Type wide = builder->getI64Type();
  auto [type, offset] = fields[field];
  bool isRun = run > 1 && output.getWidth() > 1;
  return {type, builder->getWorkspace(offset),
          part.resize(wide) * builder->getSize(stride, wide) +
              (isRun ? output.lane(0) : output).resize(wide),
          isRun ? run : 1, mask};
}

Regs WorkspaceArray::load(Reg part, Reg output, Reg mask) const {
  return llvm::map_to_vector<4>(llvm::seq(fields.size()), [&](size_t field) {
    return getAccess(field, part, output, mask).load();
  });
}

void WorkspaceArray::store(const Regs &values, Reg part, Reg output,
                           Reg mask) const {
  for (auto [field, value] : llvm::enumerate(values))
    getAccess(field, part, output, mask).store(value);
}

static Regs combineParts(KernelBuilder &builder, const Partials &partials,
                         Team &team, int64_t members, Reg output, Reg mask) {
  constexpr int64_t unroll = 8;
  SmallVector<Partial> sums;
  Regs carried;
  for (const Node *node : llvm::make_first_range(partials)) {
    sums.push_back({Combiner(*node), Combiner(*node).getEmpty(builder)});
    llvm::append_range(carried, sums.back().state);
  }
  auto assign = [&](ArrayRef<Reg> values) {
    for (Partial &sum : sums)
      for (Reg &field : sum.state)
        field = values.consume_front();
  };

  Reg end = builder.getSize(partials.front().second.numParts);
  Reg member = team.getMember().resize(end.getElementType());
  assign(
      loop(end, members * unroll, carried, [&](Reg start, const Regs &before) {
        assign(before);
        Regs after;
        for (auto [sum, array] :
             llvm::zip(sums, llvm::make_second_range(partials))) {
          for (int64_t i : llvm::seq(unroll)) {
            Reg part = start + member + i * members,
                exists = both(mask, part.lt(end));
            sum.state = sum.combiner.combine(
                sum.state,
                sum.combiner.keep(array.load(part, output, exists), exists));
          }
          llvm::append_range(after, sum.state);
        }
        return after;
      }));
  team.allReduce(sums);
  return llvm::map_to_vector<4>(
      sums, [](const Partial &sum) { return sum.combiner.finish(sum.state); });
}

void addFinishingPass(const ScheduledKernel &kernel, const Columns *columns,
                      const Partials &partials,
                      function_ref<void(Finisher)> body) {
  KernelBuilder &builder = kernel.builder;
  Size outputs = columns ? columns->count : kernel.graph.numRows;
  int64_t threads = kernel.schedule.getThreads();
  int64_t teams = getFinishingTeams(kernel.schedule, kernel.guards, outputs);
  builder.addPass(ceilDiv(outputs, teams), /*isOnly=*/false, [&] {
    Team team(builder, Axis::Rows, teams, threads / teams);
    Lanes lanes(kernel.graph, kernel.guards, Axis::Rows, 1);
    Evaluator evaluator(builder, kernel.graph, lanes);
    Reg output = builder.getBlock() * teams +
                 team.getNumber().resize(builder.getIndexType());
    evaluator.setRows({{columns ? output.like(0) : output, !columns}});
    if (columns)
      evaluator.setColumns(*columns, {{output, true}});
    if (!partials.empty()) {
      Reg mask = columns ? evaluator.getColumnMask(*columns, {})
                         : evaluator.getRowMask({});
      Regs results =
          combineParts(builder, partials, team, threads / teams, output, mask);
      for (auto [node, result] :
           llvm::zip(llvm::make_first_range(partials), results))
        evaluator.set(*node, {}, result);
    }
    body({team, evaluator});
  });
}

} // namespace fuser::fusion
