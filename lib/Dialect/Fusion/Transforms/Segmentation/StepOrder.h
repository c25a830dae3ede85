//===- StepOrder.h - Order the steps for a low peak -------------*- C++ -*-===//

#ifndef FUSER_LIB_SEGMENTATION_STEPORDER_H
#define FUSER_LIB_SEGMENTATION_STEPORDER_H

#include "Grouping.h"

namespace fuser::fusion::segmentation {

/// The numbers of the groups, in the order to run them.
std::vector<unsigned> orderSteps(const Graph &graph, const Grouping &grouping);

} // namespace fuser::fusion::segmentation

#endif // FUSER_LIB_SEGMENTATION_STEPORDER_H
