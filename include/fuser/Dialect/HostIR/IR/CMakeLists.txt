fuser_tablegen(HostIROps.td
  HostIRDialect.h.inc "-gen-dialect-decls -dialect=hostir"
  HostIRDialect.cpp.inc "-gen-dialect-defs -dialect=hostir"
  HostIRTypes.h.inc "-gen-typedef-decls -typedefs-dialect=hostir"
  HostIRTypes.cpp.inc "-gen-typedef-defs -typedefs-dialect=hostir"
  HostIROps.h.inc "-gen-op-decls"
  HostIROps.cpp.inc "-gen-op-defs")
