"""What was observed: ``Scores`` (in ``scores``), its ``comparisons``, and ``ErrorCounts``.

Getting in: ``builder.build_systems`` takes any table. It finds each column's role (``roles``,
``columns``), converts the ``cells`` into ``buffers``, works out the ``identities``, drops
``repeats`` and raises ``doubts``. It ends in ``arrays``, which also takes arrays, matrices and
``embeddings``.

Getting out: ``rates``, ``curves``, ``costs`` and ``ranks``, on ``selection``; ``counts`` by pair of
subjects, by ``counting`` or ``distributed``, kept as ``pairs``; and ``subject_bootstrap``, which
``weighted`` turns into intervals.
"""
