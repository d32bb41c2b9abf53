"""What was observed, and the sums over it: ``Scores``, its ``comparisons``, and ``ErrorCounts``.

Getting in: ``building`` takes any table, matrix or list of labels, and leaves ``notes``. It ends in
``arrays``, which also takes ``embeddings``. ``alignment`` puts several systems' rows in one order.

Getting out: ``rates``, ``curves``, ``costs`` and ``ranks``, on ``selection``; rates by ``subjects``
and over ``retries``; and ``counts`` by pair of subjects, made by ``counting`` or ``distributed``
and kept as ``pairs``. ``subject_bootstrap`` draws weights, which ``weighted`` turns into
intervals.
"""
