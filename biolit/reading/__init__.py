"""Bytes to rows with named columns. Start at ``scores.read_systems``, where a file becomes Scores.

``files`` opens a container and ``text`` parses it; ``headers`` finds where the table starts;
``formats`` names the columns of a table that has no header; ``grids`` takes matrices and rows;
``keys`` adds a key's columns. The rows then go to ``biolit.scores.building``. ``tables`` and
``plans`` read the smaller files.
"""
