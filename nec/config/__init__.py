"""Constants: their rules, their sources, and the order in which those win."""

from nec.config.presets import Kind
from nec.config.resolve import Overrides, resolve_constants
from nec.config.rules import Constants

__all__ = ["Constants", "Kind", "Overrides", "resolve_constants"]
