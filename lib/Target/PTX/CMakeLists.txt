add_fuser_library(FuserTargetPTX
  Backend.cpp
  BatchTable.cpp
  CompileGpuModule.cpp
  EmitPtx.cpp
  KernelImage.cpp
  Libdevice.cpp
  LowerToNvvm.cpp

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
  OBJECT_DEPENDS ${FUSER_LIBDEVICE})
