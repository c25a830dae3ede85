//===- Dataflow.cpp - Which step reads which write ------------------------===//

#include "fuser/Runtime/Memory/Dataflow.h"

#include <utility>

namespace fuser::memory {

BufferId DataflowBuilder::addBuffer(bool isOwned, bool isEvictable) {
  buffers.push_back({isOwned, isOwned && isEvictable});
  return buffers.size() - 1;
}

void DataflowBuilder::startPhase() {
  flow = {.tasks = {{Task::Kind::Barrier}}};
}

void DataflowBuilder::read(BufferId id, TaskId task) {
  Buffer &buffer = buffers[id];
  // An allocation that nothing has written starts with its first reader.
  if (buffer.content == none)
    write(id, buffer.isOwned ? task : 0);
  if (flow.contents[buffer.content].writer != task &&
      std::exchange(buffer.lastReader, task) != task)
    flow.tasks[task].reads.push_back(buffer.content);
}

void DataflowBuilder::write(BufferId id, TaskId task) {
  Buffer &buffer = buffers[id];
  if (buffer.content != none) {
    if (flow.contents[buffer.content].writer == task)
      return;
    // The task may write only a part.
    read(id, task);
    flow.contents[buffer.content].overwriter = task;
  }
  flow.contents.push_back(
      {.buffer = id,
       .writer = task,
       .recipe = task,
       .previous = buffer.content,
       .isOwned = buffer.isOwned,
       .isEvictable = buffer.isEvictable && !buffer.isHandedOut});
  buffer.content = flow.contents.size() - 1;
  flow.tasks[task].writes.push_back(buffer.content);
  // What a call writes is new, scalars too.
  if (!buffer.isOwned && flow.tasks[task].kind != Task::Kind::Call)
    flow.tasks[task].isRepeatable = false;
}

TaskId DataflowBuilder::addTask(Task::Kind kind,
                                std::span<const BufferId> reads,
                                std::span<const BufferId> writes,
                                bool isRepeatable) {
  TaskId task = flow.tasks.size();
  flow.tasks.push_back({kind, isRepeatable && kind != Task::Kind::Suspend});
  for (BufferId buffer : reads) {
    read(buffer, task);
    if (kind != Task::Kind::Suspend)
      continue;
    handOut(buffer);
    flow.tasks[flow.contents[getContent(buffer)].writer].isRepeatable = false;
  }
  for (BufferId buffer : writes)
    write(buffer, task);
  return task;
}

void DataflowBuilder::addSpare(std::span<const BufferId> reads,
                               BufferId written) {
  TaskId task = addTask(Task::Kind::Compute, reads, {}, /*isRepeatable=*/true);
  flow.tasks[task].isSpare = true;
  const Buffer &buffer = buffers[written];
  if (!buffer.isOwned || buffer.content == none || buffer.lastReader == task)
    return;
  Content &content = flow.contents[buffer.content];
  if (content.previous != none ||
      flow.tasks[content.writer].kind != Task::Kind::Compute)
    return;
  content.recipe = task;
  flow.tasks[task].writes = {buffer.content};
}

Dataflow DataflowBuilder::finishPhase() {
  std::vector<BufferId> survivors;
  for (BufferId id = 0; id < buffers.size(); ++id)
    if (buffers[id].isOwned && buffers[id].content != none)
      survivors.push_back(id);
  addTask(Task::Kind::Barrier, survivors, {}, /*isRepeatable=*/false);
  Dataflow finished = std::move(flow);

  startPhase();
  for (Buffer &buffer : buffers)
    buffer.content = buffer.lastReader = none;
  for (BufferId id : survivors)
    enter(id);
  return finished;
}

} // namespace fuser::memory
