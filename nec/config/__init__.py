"""Constants: their rules, their sources, and the order in which those win."""

from nec.config.resolve import Overrides, resolve_constants
from nec.config.rules import Constants

__all__ = ["Constants", "Overrides", "resolve_constants"]
