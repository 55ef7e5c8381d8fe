"""Answers the questions of scipy.interop.test.ts with NumPy and SciPy."""

import json
import math
import sys

import numpy as np
from scipy import stats


def finite(value):
    return float(value) if math.isfinite(value) else None


def answer(case):
    values, p, confidence = np.array(case["values"], dtype=float), case["p"], case["confidence"]
    events, trials = case["events"], case["trials"]
    rank = stats.quantile_test(values, p=min(max(p / 100, 0.01), 0.99)).confidence_interval(confidence)
    return {
        "percentile": float(np.percentile(values, p)),
        "mean": float(values.mean()),
        "stdDev": float(values.std(ddof=1)),
        "meanInterval": stats.t.interval(confidence, len(values) - 1, values.mean(), stats.sem(values)),
        "percentileInterval": [finite(rank.low), finite(rank.high)],
        "proportionInterval": list(stats.binomtest(events, trials).proportion_ci(confidence)),
    }


json.dump([answer(case) for case in json.load(sys.stdin)], sys.stdout)
