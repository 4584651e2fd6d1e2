"""Gates on several signals, and stacking: `python -m benchmarks.signals [TABLE ...]`.

A real file stands for the population. Each run draws rows from it with replacement, and its rule is
judged on the whole file, so it is known whether a certificate is false. The files are in the folder
ABSTAIN_DATA.
"""

import sys
import warnings
from functools import partial

import numpy as np

import abstain
from abstain import Costs, Target
from benchmarks.kinds import read
from benchmarks.timing import print_table

RUNS, ROWS = 40, 1200
CERTIFIED = Target(error=0.05, confidence=0.95)
SETTINGS = [
    ("mmlu", "gpt4o_mini"),
    ("mmlu", "llama_70b"),
    ("mmlu", "qwen_72b"),
    ("mmlu", "gpt4o"),
    ("medmcqa", "gpt4o"),
]


def results(frame, fit):
    """Each run's evaluation on the whole file, or None if it found no rule."""
    for seed in range(RUNS):
        rows = frame.sample(ROWS, replace=True, random_state=seed)
        try:
            yield abstain.evaluate(fit(data=rows, confirm="copies"), data=frame)
        except abstain.InfeasibleError:
            yield None


def coverage(frame, fit):
    """The mean share answered, and how many certificates were false."""
    found = [result for result in results(frame, fit) if result]
    answered = sum(1 - result.abstention for result in found) / RUNS
    return np.array([answered, sum(result.error > 0.05 for result in found)])


def shown(cell):
    return f"{cell[0]:.0%} ({cell[1]:.0f})"


def signals_of(model, others):
    """The model's log-probability, and two other models' agreement and log-probability."""
    names = [f"{model}_logprob"]
    for other in [each for each in others if each != model][:2]:
        names += [f"{model}_answer == {other}_answer", f"{other}_logprob"]
    return names


def gates():
    answers = read("scores/llm_answers.csv.gz")
    noise = [f"noise_{index}" for index in range(4)]
    answers[noise] = np.random.default_rng(0).random((len(answers), 4))
    answers[noise[:2]] = answers[noise[:2]].round()
    table = []
    for task, model in SETTINGS:
        choices = [
            f"{model}_logprob",
            signals_of(model, ["llama_70b", "qwen_72b", "gpt4o_mini"]),
            signals_of(model, ["llama_8b", "gpt4o_mini", "qwen_72b"]),
            [f"{model}_logprob", *noise],
        ]
        fits = [partial(abstain.fit_gate, f"{model}_right", each, CERTIFIED) for each in choices]
        table.append([coverage(answers[answers.task == task], fit) for fit in fits])
    lines = [[", ".join(name), *map(shown, row)] for name, row in zip(SETTINGS, table, strict=True)]
    means = np.sum(table, axis=0) / [len(SETTINGS), 1]
    heading = ["Task, model", "Its own score", "Two strong models", "Two weak models", "Noise"]
    print_table(heading, [*lines, ["All", *map(shown, means)]])


def stacking():
    files = [
        ("cell_segmentation", "Class", ["logistic", "naive_bayes"], "poor"),
        ("hiv_coreceptor", "label", ["svm", "nn"], 1),
    ]
    lines = []
    for name, label, scores, positive in files:
        frame, line = read(f"scores/{name}.csv"), [name]
        stack = partial(abstain.fit_ensemble, label, scores, pos_label=positive, combine="stack")
        first = partial(abstain.fit, label, scores[0], pos_label=positive)
        for fit in (first, stack):
            costs = [
                each.cost for each in results(frame, partial(fit, Costs(error=1, abstain=0.2)))
            ]
            line += [f"{np.mean(costs):.4f}", shown(coverage(frame, partial(fit, CERTIFIED)))]
        lines.append(line)
    heading = ["File", "Better model: cost", "certified", "Stack: cost", "certified"]
    print_table(heading, lines)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    TABLES = {"gates": gates, "stacking": stacking}
    for each in sys.argv[1:] or TABLES:
        TABLES[each]()
