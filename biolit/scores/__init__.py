"""What was observed: ``Scores`` (in ``scores``), its ``comparisons``, and ``ErrorCounts``.

Getting in: ``building`` takes any table, matrix or list of labels. It ends in ``arrays``, which
also takes ``embeddings``.

Getting out: ``rates``, ``curves``, ``costs`` and ``ranks``, on ``selection``; ``counts`` by pair of
subjects, by ``counting`` or ``distributed``, kept as ``pairs``; and ``subject_bootstrap``, which
``weighted`` turns into intervals.
"""
