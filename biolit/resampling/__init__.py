"""The MINEX paper: BCa intervals and permutation tests, counted exactly where that is quick.

Its section 3.4 is in ``bootstrap`` and section 3.5 in ``permutation``. ``vendors`` splits its
tables, and allows for cells that share a vendor. ``subsets`` does the counting for ``permutation``,
and ``limits`` caps the work. The bootstrap over subjects is in ``biolit.scores``.
"""
