"""The real data sets, and their splits into training and test rows."""

import numpy as np
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit

BINARY = [
    *("all_bcrabl", "alzheimer_csf", "arcene", "breast_er", "cells", "chowdary_tissue", "golub", "hmda"),
    *("ischemic_stroke", "khan", "nakayama_sarcoma", "saheart", "spam", "steroid_toxicity", "wdbc"),
]
NUMERIC = [
    *("abalone", "ames", "auto", "concrete", "cpus", "diabetes", "diamonds", "firstyeargpa", "hitters", "nir_soil"),
    *("rat_eye", "solubility", "tecator"),
]
SET_ASIDE = BINARY[2::3] + NUMERIC[2::3]  # docs/evidence/accuracy.md says what they are worth
SEED = 2026  # the method was chosen on other splits
WIDE_BINARY = ["all_bcrabl", "arcene", "breast_er", "chowdary_tissue", "golub", "khan", "nakayama_sarcoma"]
SIX = ["bikeshare", "electricity", "ionosphere", "ames_factors", "titanic", "developer_pay"]
OTHERS = ["auto", "diabetes", "hitters", "math_grade", "saheart", "wdbc", "wine_red"]  # no part in choosing the method
RAW_TABLES = SIX + OTHERS
SURVIVAL = ["breast_sorlie", "dlbcl_surv", "flchain", "gbsg2", "lymphoma_lenz", "pbc"]
ORDINAL = ["hepatic_injury", "math_grade", "self_rated_health", "wine_red"]


def splits(n, strata=None):
    """Train on 75% of the rows, at most 300; test on up to 800 others."""
    n_train = min(300, int(0.75 * n))
    kind = ShuffleSplit if strata is None else StratifiedShuffleSplit
    splitter = kind(16 if n <= 150 else 8, train_size=n_train, test_size=min(800, n - n_train), random_state=SEED)
    return splitter.split(np.zeros(n), strata)
