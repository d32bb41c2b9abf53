"""A lab's test: the claim, the betting test that judges it, and its planning.

``decide`` makes a ``verdict`` on one of the ``claims``, from the ``evidence`` of the bets in
``betting``. ``planning`` sizes a test from a ``pilot``, by ``rehearsal`` on simulated
``populations``.
"""
