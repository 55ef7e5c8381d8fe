"""Answers the questions of scipy.interop.test.ts with NumPy and SciPy."""

import json
import math
import sys

import numpy as np
from scipy import stats


def finite(value):
    return float(value) if math.isfinite(value) else None


def welch(values, confidence):
    if len(values) < 15:
        return None
    third = len(values) // 3
    test = stats.ttest_ind(values[third:], values[:third], equal_var=False)
    return [test.pvalue, *test.confidence_interval(confidence)]


def mixture(values):
    """With effects drawn from N(0, 2), t is Student's, stretched by sqrt(1 + 2n)."""
    count = len(values)
    t = stats.ttest_1samp(values, 0).statistic
    return stats.t.pdf(t, count - 1, scale=math.sqrt(1 + 2 * count)) / stats.t.pdf(t, count - 1)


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
        "welch": welch(values, confidence),
        "mixture": mixture(values[:12] + 6e5),
    }


json.dump([answer(case) for case in json.load(sys.stdin)], sys.stdout)
