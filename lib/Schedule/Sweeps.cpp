//===- Sweeps.cpp - The walks over a kernel's columns ---------------------===//
//
// 1. A reduction joins the sweep of its columns and of its input's stage.
// 2. A store joins the last sweep of its columns, or a closing one if it waits
//    for a total.
// 3. Each sweep evaluates what these need, back to finished reductions.
//
//===----------------------------------------------------------------------===//

#include "Sweeps.h"

#include "llvm/ADT/BitVector.h"

#include <map>

using namespace mlir;

namespace fuser::fusion {

static Nodes findNeeds(const KernelGraph &graph, const Nodes &roots) {
  llvm::BitVector needed(graph.nodes.size());
  auto markInputs = [&](const Node *node) {
    for (const Node *input : node->getInputs())
      needed[input->id] =
          input->kind != Node::Reduce && input->kind != Node::Total;
  };
  llvm::for_each(roots, markInputs);
  for (const Node &node : llvm::reverse(graph.nodes))
    if (needed[node.id])
      markInputs(&node);

  Nodes needs;
  for (unsigned id : needed.set_bits())
    needs.push_back(&graph.nodes[id]);
  return needs;
}

void findSweeps(KernelGraph &graph, ArrayRef<Reduction> reductions,
                ArrayRef<const Node *> stores) {
  DenseMap<const Columns *, unsigned> lastStage;
  auto extend = [&](const Columns *columns, unsigned stage) {
    lastStage[columns] = std::max(lastStage.lookup(columns), stage);
  };
  for (auto [reduce, columns] : reductions)
    extend(columns, reduce->stage - 1);
  for (const Node *store : stores)
    if (!store->afterRows)
      extend(store->columns, store->stage);

  constexpr unsigned last = UINT_MAX - 1, closing = UINT_MAX;
  std::map<std::pair<unsigned, size_t>, Sweep> sweeps;
  auto addRoot = [&](const Node *root, const Columns *columns, unsigned stage) {
    size_t number =
        llvm::find_if(graph.columns,
                      [&](const Columns &other) { return &other == columns; }) -
        graph.columns.begin();
    sweeps.try_emplace({columns ? stage : last, number}, Sweep{columns})
        .first->second.roots.push_back(root);
  };
  for (auto [reduce, columns] : reductions)
    addRoot(reduce, columns, reduce->stage - 1);
  for (const Node *store : stores)
    addRoot(store, store->columns,
            store->afterRows ? closing : lastStage[store->columns]);

  for (auto &[position, sweep] : sweeps) {
    sweep.needs = findNeeds(graph, sweep.roots);
    if (position.first == closing)
      graph.closingSweeps.push_back(std::move(sweep));
    else
      graph.sweeps.push_back(std::move(sweep));
  }
}

} // namespace fuser::fusion
