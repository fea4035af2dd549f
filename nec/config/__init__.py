"""Constants: how they are declared, their sources, and the order in which those win. It names no agent."""

from nec.config.constant import Constants, Kind, Overrides

__all__ = ["Constants", "Kind", "Overrides"]
