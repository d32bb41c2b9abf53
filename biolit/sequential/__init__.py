"""Schuckers, Sheldon and Hartson, *When enough is enough*. The test for a lab is in ``verdicts``.

Its likelihood is in ``likelihood``, and equation 4 in ``ratio``, whose maximum over ρ is in
``profile``. Equation 5 is in ``wald``, equation 6 in ``fixed``, section 4 in ``simulation`` (which
steps through ``runs``) and Tables 1-3 in ``paper``. ``characteristics`` and ``calibration``, which
tunes the boundaries, are our answers to the questions of its section 5.
"""
