"""Configures lit. The paths come from the build's lit.site.cfg.py."""

# lit defines `config` before it runs this file.
# ruff: noqa: F821

import os

import lit.formats

config.name = "Fuser"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "unit"]
config.test_source_root = os.path.dirname(__file__)

# Fuser's tools, then FileCheck, not, count and split-file.
config.environment["PATH"] = os.pathsep.join(
    [config.fuser_tools_dir, config.llvm_tools_dir, os.environ["PATH"]]
)
config.environment["FUSER_CACHE_SIZE"] = "0"
config.environment["XDG_CACHE_HOME"] = os.path.join(config.test_exec_root, "cache")
config.substitutions += [
    ("%ptxas", config.ptxas),
    ("%python", os.path.join(config.project_dir, ".venv", "bin", "python")),
    ("%examples", os.path.join(config.project_dir, "examples")),
]
