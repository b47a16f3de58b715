"""A scripted quest on scikit-learn's digits, shared by the end-to-end tests."""

from tests.support.model import call, does

GOAL = "Beat logistic regression on the digits data"
DATA = """\
import os
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

def split():
    x, y = load_digits(return_X_y=True)
    return train_test_split(x / 16, y, test_size=0.7, stratify=y, random_state=int(os.environ["DS_SEED"]))
"""
TRAIN = """\
import os, time
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from tqdm import tqdm
from data import split

x_train, x_test, y_train, _ = split()
for step in tqdm(range(10), desc="training", mininterval=0):
    # A test holds the job at 30% and at 60% for as long as these files exist.
    while os.path.exists({holds!r} + f"/hold-{{step}}"):
        time.sleep(0.02)
model = LogisticRegression(C=0.1, max_iter=500).fit(x_train, y_train)
np.save(os.environ["DS_OUTPUT"] + "/predictions.npy", model.predict(x_test))
"""
EVALUATE = """\
import json, os
import numpy as np
from data import split

predictions = np.load(os.environ["DS_OUTPUT"] + "/predictions.npy")
print("__DS_METRIC__", json.dumps({"accuracy": float((predictions == split()[3]).mean())}))
"""
TAKEAWAY = "A kernel machine reads the digits more accurately than the linear model."


def steps(holds, seeds=5):
    return [
        does(
            call("write_file", path="data.py", content=DATA),
            call("write_file", path="train.py", content=TRAIN.format(holds=str(holds))),
            call("write_file", path="evaluate.py", content=EVALUATE),
            call(
                "confirm_baseline",
                command="python train.py",
                metrics=[{"name": "accuracy", "direction": "max"}],
                evaluator="python evaluate.py",
                protect=["data.py"],
                split="seeded",
                seeds=seeds,
            ),
            call("wait", reason="Measuring the baseline."),
            text="I will measure logistic regression first.",
        ),
        does(
            call("submit_idea", name="svm", hypothesis="Digits are not linear.", success_criterion="More accurate."),
            call("edit_file", path="train.py", old="LogisticRegression(C=0.1, max_iter=500)", new="SVC(C=10)"),
            call("record_main_experiment"),
            call("wait", reason="Measuring the kernel machine."),
            text="The baseline is in. Next is a kernel machine.",
        ),
        does(
            call("summarize_result", id="svm", takeaway=TAKEAWAY, next_action="stop"),
            call("complete_quest", summary="The kernel machine wins, also on fresh seeds."),
        ),
    ]
