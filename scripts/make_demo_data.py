"""Rebuild the bundled demo scores: python scripts/make_demo_data.py

The model sees three weak features of the thirty, so that many tumours fall in a grey zone.
"""

from pathlib import Path

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

FEATURES = ["mean texture", "mean smoothness", "mean compactness"]
TARGET = Path(__file__).parents[1] / "src" / "abstain" / "datasets" / "breast_cancer.csv"


def main() -> None:
    data = load_breast_cancer()
    features = data.data[:, [list(data.feature_names).index(name) for name in FEATURES]]
    diagnosis = data.target_names[data.target]
    model = make_pipeline(StandardScaler(), LogisticRegression())
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    malignant = diagnosis == "malignant"
    risk = cross_val_predict(model, features, malignant, cv=folds, method="predict_proba")[:, 1]
    lines = (f"{label},{score:.4f}\n" for label, score in zip(diagnosis, risk, strict=True))
    TARGET.write_text("diagnosis,risk\n" + "".join(lines))


if __name__ == "__main__":
    main()
