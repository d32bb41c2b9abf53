"""Moved to ``verdict``."""

from biolit.verdicts.verdict import Verdict as Verdict
