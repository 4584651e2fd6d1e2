"""How often 894 patients certify a limit, over the random split: python -m benchmarks.rule_out"""

import statistics
import warnings
from contextlib import suppress

import pandas as pd

import abstain
from benchmarks import DATA
from benchmarks.timing import print_table

LIMITS = {"npv": (0.98, 0.95, 0.9), "ppv": (0.9, 0.85), "fnr": (0.01, 0.005)}


def draws(patients, name, limit):
    goal, answered = abstain.Target(**{name: limit}, confidence=0.95), []
    for seed in range(100):
        with suppress(abstain.InfeasibleError):
            rule = abstain.fit("Outcome1", "pmalwo", goal, data=patients, random_state=seed)
            answered.append(1 - rule.shares[None])
    median = f"{statistics.median(answered):.0%}" if answered else ""
    return f"{name.upper()} {100 * limit:g}%", len(answered), median


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    patients = pd.read_csv(DATA / "scores" / "ovarian_tumour_risk.csv")
    rows = (draws(patients, name, limit) for name, own in LIMITS.items() for limit in own)
    print_table(["Limit", "Seeds of 100 that certify it", "Median share answered"], rows)
