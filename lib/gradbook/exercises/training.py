"""Real images for training tasks and finales, small enough to travel in a notebook."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gradbook.datasets import Images, fashion_sample

MOST_SHOWN = 4000  # the first so many training images are for finales, and no others
GREYS = 15  # levels above black; with so few, an image packs into a third of the room


def load_images(train: int, test: int) -> Images:
    """The first images of the shipped sample, in 16 levels of grey."""
    sample = fashion_sample()
    X, X_test = (
        np.round(pixels * GREYS) / GREYS
        for pixels in (sample.X_train[:train], sample.X_test[:test])
    )
    y, y_test = sample.y_train[:train], sample.y_test[:test]
    return Images(X, y, X_test, y_test, sample.class_names)


def image_task(
    train: int = 1500, held_back: int = 1000, shuffle_pixels: bool = True
) -> Callable[[np.random.Generator, int], tuple[Any, ...]]:
    """The `inputs` of a training task: ``X, y, X_new``, and the labels of `X_new`.

    Rows are images of clothes from Fashion-MNIST, at 14 by 14 pixels from 0 to 1, and
    labels run from 0 to 9. The data set is public, so each draw is disguised: the
    classes are renumbered, each image is dimmed and dithered, and the pixels are put
    in a new order. An answer that is large enough to recognize the images all the same
    is sent for review.

    Args:
        shuffle_pixels: Turn it off for a convolutional network. Weights that were
            trained beforehand can then be carried in.
    """
    room = 10_000 - MOST_SHOWN
    whole = type(train) is type(held_back) is int
    if not (whole and train >= 10 and held_back >= 100 and train + held_back <= room):
        raise ValueError(
            "image_task needs at least 10 images to train on and 100 held back, and "
            f"at most {room} in all"
        )

    def inputs(rng: np.random.Generator, size: int) -> tuple[Any, ...]:
        sample = fashion_sample()
        rows = MOST_SHOWN + rng.choice(room, train + held_back, replace=False)
        X = sample.X_train[rows].reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4))
        X = X.reshape(len(rows), -1) * rng.uniform(0.85, 1, (len(rows), 1))
        X = np.floor(X * GREYS + rng.random(X.shape)) / GREYS
        X = X[:, rng.permutation(X.shape[1])] if shuffle_pixels else X
        y = rng.permutation(10)[sample.y_train[rows]]
        return X[:train], y[:train], X[train:], y[train:]

    return inputs
