"""The one way from a table to ``Scores``. Start at ``builder.build_systems``.

It finds each column's role (``roles``), converts the ``cells`` of its ``columns`` into ``buffers``,
works out the ``identities``, drops ``repeats`` (of ``unnamed`` samples too) and raises ``doubts``.
A table comes in ``frames``: from ``biolit.reading``, from ``matrices``, or from ``in_memory``.
"""
