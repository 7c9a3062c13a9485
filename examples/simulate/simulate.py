#!/usr/bin/python3
"""Simulates a queue with one server (M/M/1), and prints the mean wait.

usage: simulate.py RATE N SEED

N customers arrive at RATE a minute, and each takes a minute to serve on average.
"""
import os
import sys

import numpy as np

DAYS = 1000  # independent repetitions

rate, n, seed = float(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
random = np.random.default_rng(seed)

# Lindley's recursion, for all days at once.
waits = np.zeros((n, DAYS))
for i in range(1, n):
    service, gap = random.exponential(1, DAYS), random.exponential(1 / rate, DAYS)
    waits[i] = np.maximum(waits[i - 1] + service - gap, 0)

print(sys.argv[1], n, f"{waits.mean():.3f}", sep="\t")
np.savetxt(os.path.join(os.environ.get("ODDCI_OUT", "."), "waits.txt"), waits.mean(axis=1), fmt="%.3f")
