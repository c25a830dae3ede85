//===- HostIROps.h - The HostIR dialect -------------------------*- C++ -*-===//

#ifndef FUSER_DIALECT_HOSTIR_IR_HOSTIROPS_H
#define FUSER_DIALECT_HOSTIR_IR_HOSTIROPS_H

#include "fuser/Dialect/Fusion/IR/FusionOps.h"

#include "mlir/IR/SymbolTable.h"

#include "fuser/Dialect/HostIR/IR/HostIRDialect.h.inc"
#define GET_TYPEDEF_CLASSES
#include "fuser/Dialect/HostIR/IR/HostIRTypes.h.inc"
#define GET_OP_CLASSES
#include "fuser/Dialect/HostIR/IR/HostIROps.h.inc"

#endif // FUSER_DIALECT_HOSTIR_IR_HOSTIROPS_H
