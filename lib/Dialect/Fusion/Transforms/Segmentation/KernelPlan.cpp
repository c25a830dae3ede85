//===- KernelPlan.cpp - Whether nodes can be one kernel, and how ----------===//
//
// 1. Find the anchors: accumulations, and nodes that are needed outside.
// 2. Carry the rows of each accumulation forward, to all that depends on it.
//    Beside accumulations along memory, reductions across it become totals, and
//    those over a few neighbours in a row become groups.
// 3. Spread those rows to the other anchors, through whatever they read or are
//    read by. A kernel with no accumulation keeps the default placements.
// 4. Walk backward from the anchors, as the emitter will, to count the
//    positions at which each node is evaluated.
//
//===----------------------------------------------------------------------===//

#include "KernelPlan.h"

#include "fuser/Schedule/Placement.h"

using namespace mlir;

namespace fuser::fusion::segmentation {

StringRef describe(Refusal refusal) {
  switch (refusal) {
  case Refusal::Cycle:
    return "another step must run between them";
  case Refusal::Distance:
    return "too many steps lie between them";
  case Refusal::Size:
    return "one kernel would be too large";
  case Refusal::Rows:
    return "they have different rows";
  case Refusal::Elements:
    return "they store different numbers of elements";
  case Refusal::Orientation:
    return "one reduces along memory and the other across it";
  case Refusal::Proportion:
    return "the reduction is too small to shape the kernel";
  case Refusal::Scatter:
    return "a scatter needs it in memory";
  case Refusal::Recomputation:
    return "recomputing it costs more than storing it";
  case Refusal::Memory:
    return "one kernel would keep more temporaries alive";
  }
  llvm_unreachable("unknown refusal");
}

namespace {

/// Limits on the ops that a kernel evaluates for one element, and on the values
/// that it takes and gives.
constexpr unsigned maxEvaluatedOps = 512, maxOperands = 48;
/// In bytes that an H100 moves in the same time.
constexpr double launchTime = 6e6, instructionTime = 0.1;
/// Each total takes registers for all of a thread's columns.
constexpr int maxTotals = 4;

/// An index at which a node is evaluated: a placement, or a detour from one
/// through ops that no placement can follow.
struct Position {
  PlaceAttr place;
  unsigned detour;
  double elements;
};

/// What is known of one node of the kernel.
struct Member {
  const Node *node;
  unsigned numReadersInside = 0;
  /// Of the result.
  Availability availability;
  /// Of the domain.
  PlaceAttr rows, place;
  SmallVector<Position, 1> positions;
  bool isTotal = false;

  bool isStored() const { return node->successors.size() > numReadersInside; }
  bool isAnchor() const { return node->kind != Node::Pointwise || isStored(); }
};

/// A value from outside the kernel.
struct Input {
  const Read *read;
  PlaceAttr rows;
};

} // namespace

class KernelPlanner::Impl {
public:
  explicit Impl(Graph &graph) : graph(graph), slots(graph.nodes.size()) {}

  std::variant<KernelPlan, Refusal> plan(ArrayRef<const Node *> nodes) {
    collect(nodes);
    if (members.size() == 1)
      members.front().place = nodes.front()->defaultPlace;
    else if (std::optional<Refusal> refusal = place())
      return *refusal;

    KernelPlan plan;
    for (const Member &member : members)
      if (member.isAnchor())
        plan.anchors.push_back({member.node, member.place, member.isStored()});
    std::optional<double> instructions = countInstructions();
    if (!instructions || (members.size() > 1 &&
                          inputs.size() + plan.anchors.size() > maxOperands))
      return Refusal::Size;
    plan.summary = summarize(*instructions);
    return plan;
  }

private:
  Member *find(const Node *node) {
    unsigned slot = slots[node->index];
    return slot < members.size() && members[slot].node == node ? &members[slot]
                                                               : nullptr;
  }

  void collect(ArrayRef<const Node *> nodes);
  std::optional<Refusal> place();
  bool allowsScatter(const Member &scatter);
  std::optional<Refusal> placeByDefault();
  bool placeAccumulations();
  bool placeMember(Member &member, PlaceAttr rows);
  bool spreadRows();
  PlaceAttr &getRowsOfSource(const Read &read);
  bool chooseTotals();
  bool placeAfterRows(Member &member);
  bool isDwarfed();
  bool walksAlike(const Member &first);
  std::optional<double> countInstructions();
  void pull(Member &source, const Path *path, Position position);
  Summary summarize(double instructions);
  Size getNumRows(PlaceAttr place);

  Graph &graph;
  /// For each node of the graph, where in `members` it would be.
  std::vector<unsigned> slots;
  std::vector<Member> members;
  llvm::SmallMapVector<Value, Input, 8> inputs;

  DenseMap<std::tuple<PlaceAttr, PlaceAttr, unsigned>, PlaceAttr> adopted;
  DenseMap<PlaceAttr, Size> rowCounts;
  DenseMap<std::pair<unsigned, const Path *>, unsigned> detours;
};

Size KernelPlanner::Impl::getNumRows(PlaceAttr place) {
  Size &count = rowCounts[place];
  if (!count)
    count = place.getNumRows();
  return count;
}

void KernelPlanner::Impl::collect(ArrayRef<const Node *> nodes) {
  members.clear();
  inputs.clear();
  for (const Node *node : nodes) {
    for (const Node *predecessor : node->predecessors)
      if (Member *source = find(predecessor))
        ++source->numReadersInside;
    for (const Read &read : node->reads)
      if (!find(read.source))
        inputs.try_emplace(read.value, Input{&read});
    slots[node->index] = members.size();
    members.push_back({node});
  }
}

//===----------------------------------------------------------------------===//
// Placing
//===----------------------------------------------------------------------===//

std::optional<Refusal> KernelPlanner::Impl::place() {
  for (const Member &member : members)
    if (member.node->kind == Node::Scatter && !allowsScatter(member))
      return Refusal::Scatter;

  if (!chooseTotals())
    return Refusal::Orientation;
  auto first = llvm::find_if(members, [](const Member &member) {
    return member.node->kind == Node::Accumulation && !member.isTotal;
  });
  if (first == members.end())
    return placeByDefault();
  if (!placeAccumulations())
    return Refusal::Rows;
  auto isPlaced = [&](Member &member) {
    return !member.isAnchor() || member.place ||
           (member.rows && placeMember(member, member.rows));
  };
  while (!llvm::all_of(members, isPlaced))
    if (!spreadRows())
      return Refusal::Rows;
  for (const Member &member : members)
    if (member.place && (member.isTotal || !member.availability.afterRows) &&
        getNumRows(member.place) != getNumRows(first->place))
      return Refusal::Rows;
  if (isDwarfed())
    return Refusal::Proportion;
  if (!walksAlike(*first))
    return Refusal::Orientation;
  return std::nullopt;
}

/// Beside an accumulation along memory, those across it must be totals.
bool KernelPlanner::Impl::chooseTotals() {
  if (llvm::none_of(members, [](const Member &member) {
        return member.node->kind == Node::Accumulation &&
               !member.node->hasInnerRows;
      }))
    return true;
  int count = 0;
  for (Member &member : members) {
    member.isTotal = member.node->hasInnerRows;
    if (member.isTotal && (!canBeTotal(member.node->op) || ++count > maxTotals))
      return false;
  }
  return true;
}

/// A scatter writes into its input, so the kernel may neither compute that nor
/// read it, before or after. An ordered one would slow any other anchor down.
bool KernelPlanner::Impl::allowsScatter(const Member &scatter) {
  const Node *target = scatter.node->overwrites;
  if (scatter.numReadersInside || find(target))
    return false;
  bool isOrdered = hasFixedColumns(scatter.node->op);
  return llvm::all_of(members, [&](const Member &other) {
    if (&other != &scatter &&
        ((isOrdered && other.isAnchor()) || other.node->overwrites == target))
      return false;
    return llvm::none_of(other.node->reads, [&](const Read &read) {
      return read.source->buffer == target;
    });
  });
}

std::optional<Refusal> KernelPlanner::Impl::placeByDefault() {
  // The last node has no reader inside, so it is an anchor.
  Size rows = getNumRows(members.back().node->defaultPlace);
  for (Member &member : members) {
    if (!member.isAnchor())
      continue;
    member.place = member.node->defaultPlace;
    if (getNumRows(member.place) != rows)
      return Refusal::Elements;
  }
  return std::nullopt;
}

bool KernelPlanner::Impl::placeMember(Member &member, PlaceAttr rows) {
  PlaceAttr alone = member.node->defaultPlace;
  bool fixed = member.node->kind == Node::Accumulation;
  auto [entry, isNew] = adopted.try_emplace({alone, rows, fixed});
  if (isNew)
    entry->second = adoptRows(alone, rows, fixed);
  member.rows = rows;
  member.place = entry->second;
  return member.place != nullptr;
}

/// Places the accumulations and the anchors that depend on them.
bool KernelPlanner::Impl::placeAccumulations() {
  // Groups need the threads to lie along the columns.
  bool hasInnerRows = llvm::any_of(
      members, [](const Member &member) { return member.node->hasInnerRows; });
  for (Member &member : members) {
    const Node &node = *member.node;
    Availability &available = member.availability;
    for (const Read &read : node.reads) {
      Member *source = find(read.source);
      if (!source || !source->availability)
        continue;
      Availability moved = source->availability;
      moved.place = graph.paths.toReader(read.path, moved.place);
      if (!moved || !available.intersect(moved))
        return false;
    }
    if (!available && node.kind != Node::Accumulation)
      continue;
    if (member.isTotal || available.afterRows) {
      if (!placeAfterRows(member))
        return false;
      continue;
    }
    member.rows = getRowsOf(available ? available.place : node.defaultPlace);
    int64_t group = 0;
    if (member.isAnchor() && !placeMember(member, member.rows) &&
        node.reduction && !hasInnerRows) {
      member.place = adoptRowsInGroups(node.defaultPlace, member.rows);
      group = node.defaultPlace.getNumColumns().getConstant().value_or(0);
    }
    if (available.groupSize && node.kind == Node::Pointwise &&
        member.place == available.place)
      member.place = repeatInGroups(member.place, available.groupSize);
    if (member.isAnchor() && !(member.place && available.admits(member.place)))
      return false;
    if (group)
      available = {graph.paths.toReader(node.reduction,
                                        getGroupsOf(member.place, group)),
                   /*perColumn=*/true, /*afterRows=*/false, group};
    else if (node.reduction)
      available = {graph.paths.toReader(node.reduction, member.rows)};
    else if (node.kind == Node::Accumulation)
      available = {member.place, /*perColumn=*/true};
    if (!available)
      return false;
  }
  return true;
}

/// Places a total, or what follows from one.
bool KernelPlanner::Impl::placeAfterRows(Member &member) {
  const Node &node = *member.node;
  Availability &available = member.availability;
  if (available.afterRows) {
    if (member.isAnchor())
      member.place = available.place;
    return node.kind == Node::Pointwise &&
           available.place.getNumColumns() == getNumRows(node.defaultPlace);
  }
  member.place = transpose(node.defaultPlace);
  member.rows = getRowsOf(member.place);
  // With one row or one column, it would read as a reduction of the usual kind.
  if (!available.admits(member.place) || member.place.getRows().empty() ||
      member.place.getColumns().empty())
    return false;
  available = {graph.paths.toReader(node.reduction, getColumnsOf(member.place)),
               /*perColumn=*/true, /*afterRows=*/true};
  return static_cast<bool>(available);
}

PlaceAttr &KernelPlanner::Impl::getRowsOfSource(const Read &read) {
  Member *source = find(read.source);
  return source ? source->rows : inputs[read.value].rows;
}

/// Sweeps backward and then forward. Returns whether any value got rows.
bool KernelPlanner::Impl::spreadRows() {
  bool changed = false;
  auto offer = [&](PlaceAttr &rows, PlaceAttr moved) {
    // A value that several rows share belongs to none of them.
    if (moved && llvm::none_of(moved.getRows(), [](FactorAttr factor) {
          return factor.getStride().is(0);
        })) {
      rows = moved;
      changed = true;
    }
  };
  for (Member &member : llvm::reverse(members))
    for (const Read &read : member.node->reads)
      if (PlaceAttr &rows = getRowsOfSource(read); !rows)
        offer(rows, graph.paths.toSource(read.path, member.rows));
  for (Member &member : members)
    for (const Read &read : member.node->reads)
      if (!member.rows && isa<TensorType>(read.value.getType()))
        offer(member.rows,
              graph.paths.toReader(read.path, getRowsOfSource(read)));
  return changed;
}

/// Whether a large store would have to follow the rows of far smaller
/// accumulations, which saves only a launch.
bool KernelPlanner::Impl::isDwarfed() {
  constexpr double ratio = 64;
  double accumulated = 0, stored = 0;
  for (const Member &member : members) {
    double &most =
        member.node->kind == Node::Accumulation ? accumulated : stored;
    if (member.isAnchor())
      most = std::max(most, member.node->elements);
  }
  return stored > std::max(launchTime, ratio * accumulated);
}

/// Whether the stored tensors run along the same axis as the reduced one. A
/// transpose is better off in a kernel of its own.
bool KernelPlanner::Impl::walksAlike(const Member &first) {
  auto runsAlongRows = [](const Member &member) {
    FactorAttr innermost = member.node->defaultPlace.getRows().back();
    return member.place.getColumns().back().getStride() !=
           innermost.getStride();
  };
  return llvm::all_of(members, [&](const Member &member) {
    if (member.node->kind != Node::Pointwise || !member.place ||
        member.availability.afterRows || member.place.getColumns().empty() ||
        member.node->elements < first.node->elements)
      return true;
    return runsAlongRows(member) == first.node->hasInnerRows;
  });
}

//===----------------------------------------------------------------------===//
// Costing
//===----------------------------------------------------------------------===//

/// Notes that a reader at `position` evaluates `source` along `path`.
void KernelPlanner::Impl::pull(Member &source, const Path *path,
                               Position position) {
  const Node &node = *source.node;
  if (node.kind == Node::Accumulation)
    return;
  if (source.availability && !source.availability.afterRows &&
      getNumRows(node.defaultPlace) == getNumRows(source.rows)) {
    position = {source.rows, 0, node.elements}; // One element for each row.
  } else if (path) {
    PlaceAttr moved =
        position.detour ? nullptr : graph.paths.toSource(path, position.place);
    if (moved)
      position.place = moved;
    else
      position.detour =
          detours.try_emplace({position.detour, path}, detours.size() + 1)
              .first->second;
    position.elements *= path->share;
  }
  if (llvm::none_of(source.positions, [&](const Position &other) {
        return other.place == position.place && other.detour == position.detour;
      }))
    source.positions.push_back(position);
}

/// Nothing, if the kernel's code would be too long.
std::optional<double> KernelPlanner::Impl::countInstructions() {
  for (Member &member : members)
    if (member.isAnchor())
      member.positions.push_back({member.place, 0, member.node->elements});
  double instructions = 0;
  size_t evaluatedOps = 0;
  for (Member &member : llvm::reverse(members)) {
    evaluatedOps += member.positions.size() * member.node->numOps;
    if (evaluatedOps > maxEvaluatedOps && members.size() > 1)
      return std::nullopt;
    for (const Position &position : member.positions) {
      instructions += position.elements * member.node->instructions;
      for (const Read &read : member.node->reads)
        if (Member *source = find(read.source))
          pull(*source, read.path, position);
    }
  }
  return instructions;
}

Summary KernelPlanner::Impl::summarize(double instructions) {
  Summary summary;
  for (const Input &input : llvm::make_second_range(inputs)) {
    summary.traffic += input.read->bytes;
    if (input.read->source->buffer->isTemporary)
      summary.held += input.read->bytes;
  }
  for (const Member &member : members) {
    if (member.isStored())
      summary.traffic += member.node->bytes;
    if (member.node->isTemporary && !member.numReadersInside)
      summary.produced += member.node->bytes;
  }
  summary.time =
      launchTime + std::max(summary.traffic, instructions * instructionTime);
  return summary;
}

KernelPlanner::KernelPlanner(Graph &graph)
    : impl(std::make_unique<Impl>(graph)) {}

KernelPlanner::~KernelPlanner() = default;

std::variant<KernelPlan, Refusal>
KernelPlanner::plan(ArrayRef<const Node *> nodes) {
  return impl->plan(nodes);
}

} // namespace fuser::fusion::segmentation
