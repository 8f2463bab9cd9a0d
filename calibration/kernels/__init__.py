"""Kernels with the tiles, addresses and synchronisation of published ones.

They are instruction IR, which no pass rewrites, so a change to the compiler cannot move the calibration. Where one
takes `trips`, that cuts its outermost loop short.
"""
