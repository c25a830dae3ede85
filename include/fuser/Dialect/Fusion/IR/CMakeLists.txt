fuser_tablegen(FusionBase.td
  FusionDialect.h.inc "-gen-dialect-decls"
  FusionDialect.cpp.inc "-gen-dialect-defs")
fuser_tablegen(FusionAttrs.td
  FusionEnums.h.inc "-gen-enum-decls"
  FusionEnums.cpp.inc "-gen-enum-defs"
  FusionAttrs.h.inc "-gen-attrdef-decls"
  FusionAttrs.cpp.inc "-gen-attrdef-defs")
fuser_tablegen(FusionTypes.td
  FusionTypes.h.inc "-gen-typedef-decls"
  FusionTypes.cpp.inc "-gen-typedef-defs")
fuser_tablegen(FusionOpBase.td
  FusionInterfaces.h.inc "-gen-op-interface-decls"
  FusionInterfaces.cpp.inc "-gen-op-interface-defs")
fuser_tablegen(FusionOps.td
  FusionOps.h.inc "-gen-op-decls"
  FusionOps.cpp.inc "-gen-op-defs")
