"""Exercises for the chapter on reproducing published results."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from gradbook.arrays import Array
from gradbook.exercises import draw, exercise

task = partial(exercise, chapter="reproducing-results")


def percentages(rng: Generator, *shape: int) -> Array:
    """Accuracies from 85.00 up, no two the same."""
    return (8500 + rng.choice(900, shape, replace=False)) / 100


def three_labellings(rng: Generator, size: int) -> tuple[Any, ...]:
    """Two networks' answers, and the truth. One sample fools both, in two ways."""
    y = rng.integers(4, size=2 + 3 * size)
    slips = rng.choice([0, 0, 0, 1, 2], (2, len(y)))
    slips[:, :2] = [[1, 0], [2, 1]]
    return *((y + rng.permutation(slips, axis=1)) % 4), y


def contest(rng: Generator, size: int) -> tuple[Any, ...]:
    """Validation and test accuracies from three seeds, with no tie for the choice."""
    wobble = draw.numbers(rng, size + 2, 1) * [1, 0, -1]
    return percentages(rng, size + 2, 1) + wobble, percentages(rng, size + 2, 3)


def images_and_moves(rng: Generator, size: int) -> tuple[Any, ...]:
    images = rng.integers(1, 10, (size, 3, 2 + size)).astype("float64")
    return images, rng.integers(-1, 2, size), rng.integers(-1, 2, size)


@task(
    title="Put a bar on the mean",
    statement=r"""
        A program has been run from $R \ge 2$ seeds, and `scores` holds its accuracies.
        Return their mean, and the estimate of that mean's standard error that comes
        from the unbiased sample variance.
    """,
    inputs=lambda rng, size: (percentages(rng, size + 1),),
    hints=[
        "First find $s^2$. The runs sit closer to their own mean than to the true one.",
        "The variance of a mean of $R$ independent runs is $1/R$ of one run's.",
    ],
    explanation=r"""
        The standard error is $s/\sqrt{R}$, where $s^2$ divides the squared distances by
        $R - 1$. More seeds shrink it, but they do not shrink $s$, which describes a
        single run. So always say which of the two your bars show.
    """,
)
def mean_over_seeds(scores: Array) -> tuple[float, float]:
    """scores has shape (R,). Return the mean and its standard error."""
    R, mean = len(scores), scores.mean()
    sample_variance = np.sum((scores - mean) ** 2) / (R - 1)
    return mean, np.sqrt(sample_variance / R)


mean_over_seeds.add_mistake(
    "divides_by_all_the_runs",
    "This variance divides by R, as NumPy's does by default. It is too small, because "
    "the mean was fitted to these same runs.",
    {"(R - 1)": "R"},
)
mean_over_seeds.add_mistake(
    "spread_of_one_run",
    "This is how far one run strays. The mean of R runs strays less.",
    {"sample_variance / R": "sample_variance"},
)
mean_over_seeds.add_mistake(
    "shrinks_too_fast",
    "It is the variance that falls as 1/R. The standard error is its square root.",
    {"np.sqrt(sample_variance / R)": "np.sqrt(sample_variance) / R"},
)


@task(
    title="How large a test?",
    kind="derive",
    statement="""
        On a random image, exactly one of two networks is right with probability
        `split`. The first network's true accuracy is higher by `lead`. Both will take
        the same test. For what number of images is `lead` exactly two standard errors
        of the measured difference? Do not round.
    """,
    inputs=lambda rng, size: (draw.number(rng, 0.2, 0.6), draw.number(rng, 0.03, 0.19)),
    hints=[
        "One image adds $1$, $0$ or $-1$. Find the mean of that, and of its square.",
        "Set the lead equal to twice the root of (one image's variance over $N$).",
    ],
    explanation=r"""
        One image has variance $\text{split} - \text{lead}^2$, so
        $N = 4\,(\text{split} - \text{lead}^2)/\text{lead}^2$. The accuracies themselves
        do not appear. Half the lead needs about four times the images, and even then
        the measured lead clears the bar only about half of the time.
    """,
)
def images_to_tell_apart(split: float, lead: float) -> float:
    """Both are fractions: 0.03 means 3 points. Return a number."""
    return 4 * (split - lead**2) / lead**2


images_to_tell_apart.add_mistake(
    "uses_the_mean_square",
    "This takes the mean square for the variance. Subtract the square of the mean.",
    {"(split - lead**2)": "split"},
)
images_to_tell_apart.add_mistake(
    "forgets_to_square_the_two",
    "The 2 multiplies a standard error, so it is squared along with everything else.",
    {"4 *": "2 *"},
)
images_to_tell_apart.add_mistake(
    "treats_it_as_an_accuracy",
    "This is the variance of a mark that is 0 or 1. A difference of marks can also be "
    "−1, and its mean is the lead.",
    {"(split - lead**2)": "split * (1 - split)"},
)


@task(
    title="Same test, two networks",
    points=2,
    statement=r"""
        Two networks have predicted the classes of the same $N$ images. Return the
        first's accuracy minus the second's, and the paired standard error of that
        difference. Use the observed shares of wins and losses as $q_+$ and $q_-$.
    """,
    inputs=three_labellings,
    hints=[
        "Mark each network first. What does an image add if both are wrong?",
        r"One image has the variance $q_+ + q_- - (q_+ - q_-)^2$.",
    ],
    explanation="""
        Only an image that exactly one network gets right can move the difference. Hard
        images fool both and easy ones neither, so most of the luck in the choice of
        the test cancels. Two accuracies alone cannot show this: keep the predictions.
    """,
)
def paired_lead(first: Array, second: Array, y: Array) -> tuple[float, float]:
    """All three hold class labels, with shape (N,). Return two fractions."""
    wins = np.mean((first == y) & (second != y))
    losses = np.mean((first != y) & (second == y))
    return wins - losses, np.sqrt((wins + losses - (wins - losses) ** 2) / len(y))


@paired_lead.mistake(
    "This adds the variances of the two accuracies, as if the networks had taken "
    "independent tests. They saw the same images."
)
def ignores_the_pairing(first: Array, second: Array, y: Array) -> tuple[float, float]:
    a, b = np.mean(first == y), np.mean(second == y)
    return a - b, np.sqrt((a * (1 - a) + b * (1 - b)) / len(y))


paired_lead.add_mistake(
    "counts_different_mistakes",
    "This counts every image on which the predictions differ. Two different wrong "
    "answers are a draw.",
    {"wins + losses": "np.mean(first != second)"},
)
paired_lead.add_mistake(
    "supposes_no_lead",
    "This is the quick rule, which supposes that the networks are equally good. The "
    "variance also subtracts the square of the lead.",
    {"- (wins - losses) ** 2": ""},
)


@task(
    title="Too good to repeat",
    kind="debug",
    points=2,
    statement="""
        Each candidate recipe was run from several seeds, and each run has a validation
        accuracy and a test accuracy. This should choose the candidate with the best
        mean validation accuracy, and report the test accuracy that a reader can expect
        from a new seed of it. Readers keep getting less. There are two faults.
    """,
    inputs=contest,
    hints=[
        "Which data makes the choice here?",
        "A reader cannot order the lucky seed. What is an unbiased guess at theirs?",
    ],
    explanation="""
        Each maximum that is taken over test accuracies keeps some luck, and neither
        kind comes back. Choose on the validation set, and report the mean of all the
        chosen candidate's runs, even when another candidate did better on the test.
    """,
)
def fair_report(validation: Array, test: Array) -> float:
    """Both have a row for each candidate and a column for each seed."""
    choice = validation.mean(axis=1).argmax()
    return test[choice].mean()


fair_report.add_starter(
    {"validation": "test", "test[choice].mean()": "test[choice].max()"}
)
fair_report.add_mistake(
    "chooses_on_the_test",
    "One fault is left: the test set still chooses the candidate.",
    {"validation": "test"},
)
fair_report.add_mistake(
    "reports_the_best_seed",
    "One fault is left: this reports the luckiest seed.",
    {"test[choice].mean()": "test[choice].max()"},
)
fair_report.add_mistake(
    "reports_the_validation",
    "This reports the score that won the contest, luck included. The test set is there "
    "to measure the winner afresh.",
    {"test[choice]": "validation[choice]"},
)


@task(
    title="Move the picture",
    points=2,
    statement="""
        Move image `n` down by `down[n]` pixels and right by `right[n]`, each of which
        is $-1$, $0$ or $1$. Row 0 is the top. What leaves the frame is lost, and the
        pixels left empty are 0. Return new images.
    """,
    inputs=images_and_moves,
    hints=[
        "Put a border of zeros round each image, and cut out a window.",
        "To move the picture down, move the window up.",
    ],
    explanation="""
        The new pixel $(i, j)$ is the old one at $i$ minus `down` and $j$ minus `right`.
        A 0 is background only before the mean picture is subtracted, which is why the
        recipe shifts first and centres afterwards.
    """,
)
def move_images(images: Array, down: Array, right: Array) -> Array:
    """images has shape (N, height, width). down and right hold N integers each."""
    _, height, width = images.shape
    framed, moved = np.pad(images, [(0, 0), (1, 1), (1, 1)]), np.empty_like(images)
    for n, (i, j) in enumerate(zip(1 - down, 1 - right, strict=True)):
        moved[n] = framed[n, i : i + height, j : j + width]
    return moved


@move_images.mistake(
    "What leaves one edge comes back at the other, so a shoe's toe lands behind its "
    "heel. The empty pixels should be 0."
)
def wraps_round(images: Array, down: Array, right: Array) -> Array:
    moves = zip(images, down, right, strict=True)
    return np.array([np.roll(image, (i, j), axis=(0, 1)) for image, i, j in moves])


move_images.add_mistake(
    "moves_the_window",
    "This moves the window down and right, which moves the picture up and left.",
    {"1 - down, 1 - right": "1 + down, 1 + right"},
)
move_images.add_mistake(
    "swaps_the_axes",
    "The axes are swapped. An image's first index is its row, and counts downward.",
    {"1 - down, 1 - right": "1 - right, 1 - down"},
)


@task(
    title="The best of M different runs",
    kind="derive",
    points=3,
    statement=r"""
        The chapter drew $M$ of the $R$ recorded runs *with* replacement, so it could
        draw one run twice. Now draw $M$ *different* runs, with every such set equally
        likely. Return the expected best score. There can be far too many sets to list.
    """,
    inputs=lambda rng, size: (percentages(rng, size + 2), int(rng.integers(size)) + 2),
    extreme=lambda rng, size: (percentages(rng, 50 + size), 25),
    hints=[
        "Sort the runs. What is the chance that all $M$ come from the lowest $r$?",
        r"The first draw does so with chance $r/R$, and the next with $(r-1)/(R-1)$.",
        "The best is run $r$, counting from 0, if all come from the lowest $r + 1$ and "
        "not all come from the lowest $r$.",
    ],
    explanation=r"""
        Put $\prod_{i=0}^{M-1} (r - i)/(R - i)$ in place of $(r/R)^M$. Any $M$ different
        runs of the $R$ are $M$ independent runs of the program, so this estimate is
        unbiased, where the chapter's is a little low. But it needs $M \le R$.
    """,
)
def best_of_distinct_runs(scores: Array, M: int) -> float:
    """scores has shape (R,), in no order, and 2 <= M <= R. Return a number."""
    R, i = len(scores), np.arange(M)
    all_below = [np.prod((r - i) / (R - i)) for r in range(R + 1)]
    return np.diff(all_below) @ np.sort(scores)


@best_of_distinct_runs.mistake(
    "This is the chapter's formula, in which a run can be drawn twice. Here each draw "
    "leaves one run fewer."
)
def draws_with_replacement(scores: Array, M: int) -> float:
    R = len(scores)
    return np.diff((np.arange(R + 1) / R) ** M) @ np.sort(scores)


best_of_distinct_runs.add_mistake(
    "forgets_to_sort",
    "The weights are right, but they belong to the runs in rising order. Sort first.",
    {"np.sort(scores)": "scores"},
)


@best_of_distinct_runs.mistake(
    "This averages the M best runs. We want the best of M random runs, which rises "
    "with M where this falls."
)
def averages_the_top(scores: Array, M: int) -> float:
    return np.sort(scores)[-M:].mean()
