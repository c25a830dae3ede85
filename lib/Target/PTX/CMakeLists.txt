add_fuser_library(FuserTargetPTX
  BatchTable.cpp
  CompileGpuModule.cpp
  EmitPtx.cpp
  KernelImage.cpp
  LowerToNvvm.cpp

  ALONE
  Backend.cpp
  Libdevice.cpp

  LINK
  FuserRuntime
  MLIRArithToLLVM
  MLIRBuiltinToLLVMIRTranslation
  MLIRControlFlowToLLVM
  MLIRFuncToLLVM
  MLIRGPUToLLVMIRTranslation
  MLIRGPUToNVVMTransforms
  MLIRGPUTransforms
  MLIRLLVMToLLVMIRTranslation
  MLIRMathToLLVM
  MLIRMemRefToLLVM
  MLIRNVVMToLLVMIRTranslation
  MLIRParser
  MLIRSCFToControlFlow
  MLIRTargetLLVMIRExport
  MLIRUBToLLVM
  MLIRVectorToLLVM
)
set_source_files_properties(Libdevice.cpp PROPERTIES
  COMPILE_DEFINITIONS FUSER_LIBDEVICE="${FUSER_LIBDEVICE}"
  # For #embed.
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang>:-Wno-c23-extensions>
  OBJECT_DEPENDS ${FUSER_LIBDEVICE})
