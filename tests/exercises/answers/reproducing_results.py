"""Right answers that take another route than the references do."""

import numpy as np


def mean_over_seeds(scores):
    R = len(scores)
    squared_gaps = np.subtract.outer(scores, scores) ** 2
    return sum(scores) / R, (squared_gaps.sum() / (2 * R * R * (R - 1))) ** 0.5


def images_to_tell_apart(split, lead):
    chances = np.array([(split + lead) / 2, 1 - split, (split - lead) / 2])
    return chances @ (np.array([1, 0, -1]) - lead) ** 2 / (lead / 2) ** 2


def paired_lead(first, second, y):
    differences = 1.0 * (first == y) - (second == y)
    return differences.mean(), differences.std() / len(y) ** 0.5


def fair_report(validation, test):
    _, row = max(zip(map(sum, validation), test.tolist(), strict=True))
    return sum(row) / len(row)


def move_images(images, down, right):
    _, height, width = images.shape
    moves = zip(images, down, right, strict=True)
    return np.array(
        [np.eye(height, k=-i) @ x @ np.eye(width, k=j) for x, i, j in moves]
    )


def best_of_distinct_runs(scores, M):
    total, none_yet = 0, 1
    for passed, score in enumerate(sorted(scores, reverse=True)):
        drawn = M / (len(scores) - passed)
        total += none_yet * drawn * score
        none_yet *= 1 - drawn
    return total


def judge_reproduction(predictions, y, published):
    x = [np.count_nonzero(row == y) / len(y) for row in predictions]
    R = len(x)
    v = sum((a - b) ** 2 for a in x for b in x) / (2 * R * (R - 1))
    gap = (published - sum(x) / R) / (v + v / R) ** 0.5
    return {"accuracies": x, "spread": v**0.5, "gap": gap}
