//===- Main.cpp - The pass driver -----------------------------------------===//

#include "fuser/Jit/OptMain.h"

int main(int argc, char **argv) { return fuser::optMain(argc, argv); }
