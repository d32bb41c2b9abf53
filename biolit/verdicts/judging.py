"""Moved to ``decide``."""

from biolit.verdicts.decide import judge as judge
from biolit.verdicts.decide import overall as overall
