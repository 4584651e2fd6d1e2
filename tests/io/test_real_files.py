import csv
import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.io.helpers import read

FILES = [
    ("wild/r_write_table.txt", "pmalwo", "Out1", "Malignant", 894, 434, 0.911),
    ("wild/csv_named_xlsx.xlsx", "prob_1", "Actual Outcome", 1, 600, 105, 0.770),
    ("wild/multi_sheet.xlsx", "Probability_Bad", "Actual Outcome", 1, 600, 105, 0.770),
    ("wild/pandas_index.csv", "prob_1", "Actual Outcome", 1, 600, 100, 0.798),
    ("wild/no_header.csv", "2", "1", 1, 16281, 3846, 0.879),
    ("wild/openml_predictions.arff", "confidence.positive", "correct", "positive", 958, 626, 0.975),
    ("wild/label_is_prediction.csv", "probability", "groundtruth", 1, 1408, 379, 0.889),
    ("wild/four_models.csv", "score_logreg", "true", 1, 200, 98, 0.719),
    ("scores/card_fraud_amounts.csv.gz", "second_model", "actual", 1, 56962, 98, 0.987),
    ("scores/ovarian_tumour_risk.csv", "pmalwo", "Outcome1", 1, 894, 434, 0.911),
    ("scores/asah.csv", "s100b", "outcome", "Poor", 113, 41, 0.731),
    ("scores/hiv_coreceptor.csv", "svm", "label", 1, 3450, 780, 0.903),
    ("scores/two_class_example.csv", "Class1", "truth", "Class1", 500, 258, 0.939),
    ("scores/cell_segmentation.csv", "logistic", "Class", "poor", 1010, 664, 0.873),
    ("scores/adult_five_models.csv", "xgboost", "target", 1, 6512, 1568, 0.931),
    ("scores/imdb.csv", "p1", "label", 1, 25000, 12500, 0.958),
]


@pytest.mark.parametrize(("name", "score", "label", "positive", "rows", "positives", "auc"), FILES)
def test_published_counts_and_auc(real_data, name, score, label, positive, rows, positives, auc):
    scores, labels = read(real_data(name), score, label, sheet=2 if "sheet" in name else None)
    truth = [each == positive for each in labels]
    assert (len(truth), sum(truth), len(set(labels))) == (rows, positives, 2)
    assert roc_auc_score(truth, scores) == pytest.approx(auc, abs=6e-4)


def test_weka_gives_the_probability_of_the_predicted_class(real_data):
    path = real_data("wild/weka_naive_bayes.csv")
    (scores, actual), (_, predicted) = (
        read(path, "prediction", c, predicted="predicted") for c in ("actual", "predicted")
    )
    positive = np.where(np.equal(predicted, "2:Y"), scores, np.subtract(1, scores))
    assert (len(actual), actual.count("2:Y")) == (2271, 1133)
    assert roc_auc_score(np.equal(actual, "2:Y"), positive) == pytest.approx(0.7962, abs=1e-4)


# For each file: what its columns mean, how it is read, and its number of rows.
WILD = {
    "csv_named_xlsx.xlsx": ("--label 'Actual Outcome' --score prob_1", "", 600),
    "four_models.csv": ("--label true --score score_svm", "", 200),
    "label_is_prediction.csv": ("--label groundtruth --score probability", "", 1408),
    "multi_sheet.xlsx": ("--label 'Actual Outcome' --score Probability_Bad", "--sheet 2", 600),
    "no_header.csv": ("--label 1 --score 2", "", 16281),
    "openml_predictions.arff": (
        "--label correct --positive positive --score confidence.positive",
        "",
        958,
    ),
    "pandas_index.csv": ("--label 'Actual Outcome' --score prob_1", "", 600),
    "r_write_table.txt": ("--label Out1 --positive Malignant --score pmalwo", "", 894),
    "spark_vector.parquet": ("--label label --score probability[1]", "", 4),
    "top_label_confidence.csv": (
        "--kind gate --label 'true_label == pred_label' --score confidence",
        "",
        952,
    ),
    "weka_naive_bayes.csv": (
        "--label actual --positive 2:Y --score prediction",
        "--predicted predicted",
        2271,
    ),
}


def test_no_wild_file_is_left_out(real_data):
    assert {path.name for path in real_data("wild").iterdir()} == WILD.keys()


@pytest.mark.parametrize("name", WILD)
def test_a_wild_file_is_fitted_and_applied(run, real_data, name):
    columns, reading, rows = WILD[name]
    path = real_data(f"wild/{name}")
    line = f"fit {columns} {reading} --error-cost 4 --abstain-cost 1 -o rule.json --json"
    fitted = json.loads(run(line, path).stdout)["evaluation"]
    assert fitted["rows"] == rows
    assert 0 < fitted["abstention"] < 1
    run(f"apply rule.json {reading} -o out.csv", path)
    with open("out.csv", encoding="utf-8", newline="") as file:
        decisions = [row["decision"] for row in csv.DictReader(file)]
    assert len(decisions) == rows
    assert decisions.count("abstain") / rows == pytest.approx(fitted["abstention"])
