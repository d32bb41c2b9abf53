"""Questions about a population: intervals, differences between systems and groups, and fusion.

From ``ErrorCounts``: ``intervals``, and through them ``groups``, ``conditions`` and ``attacks``.
``group_differences`` tests the groups, which ``categories`` makes from a column.
From the subject bootstrap, which is in ``biolit.scores``: ``metrics``, ``operating_point``,
``difference`` and ``transfer``. ``identification`` is for searches. ``fusion`` also calibrates.
"""
