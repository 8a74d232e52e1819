"""The doors into premerge, and the loop behind them."""

__version__ = "0.2.0"
