//===- OptMain.h - The body of fuser-opt ------------------------*- C++ -*-===//

#ifndef FUSER_JIT_OPTMAIN_H
#define FUSER_JIT_OPTMAIN_H

namespace fuser {

/// Runs the pass driver. It lives in the library so that MLIR ships once.
int optMain(int argc, char **argv);

} // namespace fuser

#endif // FUSER_JIT_OPTMAIN_H
