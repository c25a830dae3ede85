//===- FusionOps.td - All ops of the Fusion dialect --------*- tablegen -*-===//

#ifndef FUSER_DIALECT_FUSION_IR_FUSIONOPS_TD
#define FUSER_DIALECT_FUSION_IR_FUSIONOPS_TD

include "fuser/Dialect/Fusion/IR/AxisOps.td"
include "fuser/Dialect/Fusion/IR/BoundaryOps.td"
include "fuser/Dialect/Fusion/IR/MathOps.td"
include "fuser/Dialect/Fusion/IR/ShapeOps.td"
include "fuser/Dialect/Fusion/IR/SourceOps.td"

#endif // FUSER_DIALECT_FUSION_IR_FUSIONOPS_TD
