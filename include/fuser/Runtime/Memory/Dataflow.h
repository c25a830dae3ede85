//===- Dataflow.h - Which step reads which write ----------------*- C++ -*-===//
//
// The memory planner sees a program in this form, which has no sizes. The
// runtime makes it from a `Program`, and the HostIR passes from a function.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_RUNTIME_MEMORY_DATAFLOW_H
#define FUSER_RUNTIME_MEMORY_DATAFLOW_H

#include <cstdint>
#include <span>
#include <vector>

namespace fuser::memory {

using BufferId = uint32_t;
using ContentId = uint32_t;
using TaskId = uint32_t;
constexpr uint32_t none = UINT32_MAX;

/// What a buffer holds from one write to the next.
struct Content {
  BufferId buffer;
  TaskId writer;
  /// The task to run for it again: its writer, or a spare one.
  TaskId recipe;
  /// The content whose memory it takes over. The writer reads that one.
  ContentId previous = none;
  TaskId overwriter = none;
  /// Whether its memory counts toward a budget.
  bool isOwned = false;
  bool isEvictable = false;
};

struct Task {
  enum class Kind : uint8_t {
    /// May run wherever its reads and writes allow.
    Compute,
    /// Allocates what it writes. The first runs of calls keep their order.
    Call,
    /// The first or the last task.
    Barrier,
    /// A call that no task may cross. The caller can then reach what it read.
    Suspend,
  };

  Kind kind;
  bool isRepeatable = false;
  /// Each content appears once.
  std::vector<ContentId> reads, writes;
  /// A spare task is not in the written order. It is another way to the one
  /// content that it writes.
  bool isSpare = false;
};

/// The tasks are in their written order, between two barriers: the first writes
/// all that enters, and the last reads all that must outlive the others.
struct Dataflow {
  std::vector<Content> contents;
  std::vector<Task> tasks;
};

/// Follows the steps of a program in order. Views and arguments that may
/// overlap must share a buffer, and a scalar is a buffer that is not owned.
class DataflowBuilder {
public:
  DataflowBuilder() { startPhase(); }

  BufferId addBuffer(bool isOwned, bool isEvictable);
  /// Gives a buffer its content before the first task.
  void enter(BufferId buffer) { write(buffer, 0); }
  void free(BufferId buffer) { buffers[buffer].content = none; }
  /// Keeps the buffer from eviction in later phases.
  void handOut(BufferId buffer) { buffers[buffer].isHandedOut = true; }
  /// A task is not repeatable after all if the caller can see what it writes.
  TaskId addTask(Task::Kind kind, std::span<const BufferId> reads,
                 std::span<const BufferId> writes, bool isRepeatable);
  /// The task writes nothing unless it can stand in for the buffer's last
  /// write: one that it does not read, into new memory of the program's own.
  void addSpare(std::span<const BufferId> reads, BufferId written);

  /// What the buffer holds now, or `none`.
  ContentId getContent(BufferId buffer) const {
    return buffers[buffer].content;
  }

  /// Returns the tasks so far. The owned buffers that are not free outlive
  /// them, and enter the next phase.
  Dataflow finishPhase();

private:
  struct Buffer {
    bool isOwned, isEvictable;
    bool isHandedOut = false;
    ContentId content = none;
    TaskId lastReader = none;
  };

  void startPhase();
  void read(BufferId buffer, TaskId task);
  void write(BufferId buffer, TaskId task);

  std::vector<Buffer> buffers;
  Dataflow flow;
};

} // namespace fuser::memory

#endif // FUSER_RUNTIME_MEMORY_DATAFLOW_H
