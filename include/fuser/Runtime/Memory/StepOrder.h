//===- StepOrder.h - Order steps for a low peak -----------------*- C++ -*-===//
//
// Segmentation uses this with estimated sizes, and a call that is over its
// budget with the real ones.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_RUNTIME_MEMORY_STEPORDER_H
#define FUSER_RUNTIME_MEMORY_STEPORDER_H

#include <boost/container/small_vector.hpp>

#include <vector>

namespace fuser::memory {

/// Steps are numbered as written, and the last one follows all the others.
struct StepGraph {
  using Numbers = boost::container::small_vector<unsigned, 4>;

  struct Step {
    Numbers predecessors, successors;
    /// The buffers that it reads, and those that it would best write over.
    Numbers reads, overwrites;
    double allocated = 0;
  };

  struct Buffer {
    /// What its last reader frees.
    double bytes = 0;
    Numbers readers;
  };

  StepGraph(std::size_t numSteps, std::size_t numBuffers)
      : steps(numSteps), buffers(numBuffers) {}

  // These ignore repeats, as long as steps are described one after another.
  void addEdge(unsigned earlier, unsigned step);
  void addRead(unsigned buffer, unsigned step);

  std::vector<Step> steps;
  std::vector<Buffer> buffers;
};

/// A topological order of the steps, with a low peak of memory.
std::vector<unsigned> orderSteps(const StepGraph &graph);

} // namespace fuser::memory

#endif // FUSER_RUNTIME_MEMORY_STEPORDER_H
