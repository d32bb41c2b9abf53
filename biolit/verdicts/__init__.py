"""A lab's test: the claim, the test that judges it, and its planning.

The module ``decide`` makes a ``verdict`` on one of the ``claims``, from the ``evidence`` of the
bets in ``betting``, or at a fixed size from one interval. Its function ``judge``, which the command
calls, does so for all of a plan's claims. ``planning`` sizes a test from a ``pilot``, by
``rehearsal`` on simulated ``populations``.
"""
