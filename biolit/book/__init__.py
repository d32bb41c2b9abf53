"""Running, forking and publishing the notebooks, and running chapter 12 as a user's report.

``building`` takes ``chapters`` through ``execution`` to ``publishing``; ``report`` makes one page.
"""
