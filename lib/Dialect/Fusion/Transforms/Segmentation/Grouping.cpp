//===- Grouping.cpp - Merge nodes into kernels ----------------------------===//
//
// Each node starts as a cluster of its own. A link joins a producer and a
// reader, or two readers of one tensor. For each link, by falling bytes saved:
//
// 1. Find the clusters on paths between its two ends. They must merge as well,
//    or else there would be a cycle.
// 2. Plan the union as one kernel.
// 3. Merge, if its summary beats those of the parts.
//
// A link that fails is tried again once one of its ends has grown. Clusters and
// searches are bounded in size, so each attempt takes constant time.
//
//===----------------------------------------------------------------------===//

#include "Grouping.h"

using namespace mlir;

namespace fuser::fusion::segmentation {

namespace {

constexpr size_t maxNodes = 64;
/// The most edges that one search for paths follows.
constexpr int searchBudget = 1024;
/// A reader is linked with this many earlier readers of the same tensor.
constexpr size_t siblingWindow = 4;
/// A merge may keep this many more bytes of its inputs alive for each byte of
/// traffic that it saves.
constexpr double heldPerByteSaved = 8;

struct Link {
  const Node *earlier, *later;
  double bytesSaved;
  bool isSibling = false;

  /// Among equal savings, producers go first, then early and short links.
  auto getRank() const {
    return std::tuple(-bytesSaved, isSibling, later->index,
                      later->index - earlier->index);
  }
};

struct Cluster : Group {
  /// Changes whenever the cluster grows.
  unsigned id;
  /// Never falls along an edge, which confines a search for paths.
  unsigned level;
  /// The last search that came here, and whether it found a path.
  unsigned visit = 0;
  bool isOnPath = false;
};

/// A search for paths between two clusters, in one direction.
struct Search {
  Cluster *low, *high;
  bool isForward;
  int budget = searchBudget;
  SmallVector<Cluster *> onPath, offPath;
};

std::vector<Link> findLinks(const Graph &graph) {
  std::vector<Link> links;
  DenseMap<Value, SmallVector<const Node *, 2>> readers;
  for (const Node &node : graph.nodes) {
    if (node.kind == Node::Host)
      continue;
    // Merging with the only reader saves the store as well as the load.
    for (const Node *source : node.predecessors)
      if (source->kind != Node::Host)
        links.push_back(
            {source, &node,
             source->bytes * (source->successors.size() == 1 ? 2 : 1)});
    for (const Read &read : node.reads) {
      auto &earlier = readers[read.value];
      if (!read.bytes || (!earlier.empty() && earlier.back() == &node))
        continue;
      for (const Node *sibling :
           llvm::reverse(ArrayRef(earlier).take_back(siblingWindow)))
        links.push_back({sibling, &node, read.bytes, /*isSibling=*/true});
      earlier.push_back(&node);
    }
  }
  llvm::sort(links, [](const Link &a, const Link &b) {
    return a.getRank() < b.getRank();
  });
  return links;
}

/// Refuses a merge that takes longer, or that saves little traffic for the
/// memory that it ties up.
std::optional<Refusal> judge(const Summary &merged, ArrayRef<Cluster *> parts) {
  Summary apart;
  for (const Cluster *part : parts) {
    const Summary &summary = part->plan.summary;
    apart.traffic += summary.traffic;
    apart.time += summary.time;
    apart.held = std::max(apart.held, summary.held);
    apart.produced = std::max(apart.produced, summary.produced);
  }
  // Rounding must not decide between equal figures.
  constexpr double slack = 1.001;
  if (merged.time > apart.time * slack)
    return Refusal::Recomputation;
  double saved = apart.traffic - merged.traffic;
  if (merged.produced > apart.produced + saved / slack ||
      merged.held > apart.held + saved * heldPerByteSaved)
    return Refusal::Memory;
  return std::nullopt;
}

class Merger {
public:
  explicit Merger(Graph &graph) : graph(graph), planner(graph) {
    clusters.reserve(graph.nodes.size());
    for (const Node &node : graph.nodes) {
      Cluster &cluster =
          clusters.emplace_back(Cluster{{{&node}}, nextId++, node.index});
      if (cluster.isKernel())
        cluster.plan = std::get<KernelPlan>(planner.plan(cluster.nodes));
      clusterOf.push_back(&cluster);
    }
  }

  Grouping run() {
    std::vector<Link> links = findLinks(graph);
    for (size_t before = 0; before != links.size();) {
      before = links.size();
      llvm::erase_if(links, [&](const Link &link) { return join(link); });
    }
    return finish(links);
  }

private:
  std::pair<unsigned, unsigned> getKey(const Link &link) const {
    return std::minmax(clusterOf[link.earlier->index]->id,
                       clusterOf[link.later->index]->id);
  }

  bool join(const Link &link);
  std::optional<Refusal> merge(Cluster *low, Cluster *high);
  bool run(Search &search);
  bool leadsToEnd(Cluster *cluster, Search &search);
  Grouping finish(ArrayRef<Link> refused);

  Graph &graph;
  KernelPlanner planner;
  std::vector<Cluster> clusters;
  std::vector<Cluster *> clusterOf;
  DenseMap<std::pair<unsigned, unsigned>, Refusal> refusals;
  unsigned nextId = 0, visit = 0;
};

} // namespace

/// Returns whether both ends are in one cluster afterward.
bool Merger::join(const Link &link) {
  Cluster *a = clusterOf[link.earlier->index],
          *b = clusterOf[link.later->index];
  if (a == b)
    return true;
  if (refusals.contains(getKey(link)))
    return false;
  std::optional<Refusal> refusal =
      a->level <= b->level ? merge(a, b) : merge(b, a);
  if (refusal)
    refusals[getKey(link)] = *refusal;
  return !refusal;
}

/// Whether a path leads from `cluster` to an end of the search. The budget
/// bounds the depth of the recursion.
bool Merger::leadsToEnd(Cluster *cluster, Search &search) {
  bool found = false;
  for (const Node *node : cluster->nodes) {
    for (const Node *neighbour :
         search.isForward ? node->successors : node->predecessors) {
      if (--search.budget < 0)
        return false;
      Cluster *next = clusterOf[neighbour->index];
      if (next->level < search.low->level || next->level > search.high->level)
        continue;
      if (std::exchange(next->visit, visit) != visit) {
        next->isOnPath = false;
        next->isOnPath = leadsToEnd(next, search);
        (next->isOnPath ? search.onPath : search.offPath).push_back(next);
      }
      found |= next->isOnPath;
    }
  }
  return found;
}

/// Returns whether the search finished within its budget.
bool Merger::run(Search &search) {
  ++visit;
  search.onPath = {search.low, search.high};
  for (Cluster *end : search.onPath) {
    end->visit = visit;
    end->isOnPath = true;
  }
  // Only between equal levels can a path lead from `high` to `low`.
  bool isTie = search.low->level == search.high->level;
  if (search.isForward || isTie)
    leadsToEnd(search.low, search);
  if (!search.isForward || isTie)
    leadsToEnd(search.high, search);
  return search.budget >= 0;
}

std::optional<Refusal> Merger::merge(Cluster *low, Cluster *high) {
  if (low->nodes.size() + high->nodes.size() > maxNodes)
    return Refusal::Size;
  Search search{low, high, /*isForward=*/false};
  if (!run(search)) {
    search = {low, high, /*isForward=*/true};
    if (!run(search))
      return Refusal::Distance;
  }

  SmallVector<const Node *, maxNodes> nodes;
  for (Cluster *part : search.onPath) {
    if (!part->isKernel())
      return Refusal::Cycle;
    llvm::append_range(nodes, part->nodes);
  }
  if (nodes.size() > maxNodes)
    return Refusal::Size;
  llvm::sort(nodes,
             [](const Node *a, const Node *b) { return a->index < b->index; });
  std::variant<KernelPlan, Refusal> result = planner.plan(nodes);
  auto *plan = std::get_if<KernelPlan>(&result);
  if (!plan)
    return std::get<Refusal>(result);
  if (std::optional<Refusal> refusal = judge(plan->summary, search.onPath))
    return refusal;

  // All that the search met moves to the far end, along with the new cluster.
  unsigned level = search.isForward ? high->level : low->level;
  for (Cluster *other : search.offPath)
    other->level = level;
  for (Cluster *part : search.onPath)
    *part = {};
  *low = {{llvm::to_vector<2>(nodes), std::move(*plan)}, nextId++, level};
  for (const Node *node : nodes)
    clusterOf[node->index] = low;
  return std::nullopt;
}

Grouping Merger::finish(ArrayRef<Link> refused) {
  Grouping grouping;
  grouping.groupOf.resize(graph.nodes.size());
  for (const Node &last : graph.nodes) {
    Cluster &cluster = *clusterOf[last.index];
    if (cluster.nodes.back() != &last)
      continue;
    for (const Node *node : cluster.nodes)
      grouping.groupOf[node->index] = grouping.groups.size();
    grouping.groups.push_back(std::move(static_cast<Group &>(cluster)));
  }
  for (const Link &link : refused)
    grouping.refusals[{grouping.groupOf[link.later->index],
                       grouping.groupOf[link.earlier->index]}] =
        refusals.at(getKey(link));
  return grouping;
}

Grouping groupNodes(Graph &graph) { return Merger(graph).run(); }

} // namespace fuser::fusion::segmentation
