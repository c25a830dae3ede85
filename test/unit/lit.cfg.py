"""Lets lit run the GoogleTest cases."""

# lit defines `config` before it runs this file.
# ruff: noqa: F821

import os

import lit.formats

config.name = "Fuser-Unit"
config.test_format = lit.formats.GoogleTest(".", "-tests")
config.environment.update(os.environ)
