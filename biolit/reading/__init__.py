"""From files to ``Scores``, counts, groups and plans. Start at ``scores.read_systems``.

``files`` opens a container and ``text`` parses it; ``headers`` finds where the table starts;
``formats`` names the columns of a table that has no header; ``grids`` takes matrices and rows;
``keys`` adds a key's columns. The rows then go to ``biolit.scores.building``. ``tables``
reads counts and groups, and ``plans`` reads and writes plans.
"""
