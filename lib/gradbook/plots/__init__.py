"""The book's figures: one style, and the drawings that several chapters share."""

from gradbook.plots.diagrams import draw_arrow, draw_network
from gradbook.plots.drawings import draw_images, draw_points, draw_regions, draw_valley
from gradbook.plots.style import (
    BLUE,
    COLORS,
    GREEN,
    GREY,
    INK,
    LOOKS,
    ORANGE,
    PALE,
    PURPLE,
    SIGNED,
    canvas,
    figure,
)

__all__ = [
    "BLUE",
    "COLORS",
    "GREEN",
    "GREY",
    "INK",
    "LOOKS",
    "ORANGE",
    "PALE",
    "PURPLE",
    "SIGNED",
    "canvas",
    "draw_arrow",
    "draw_images",
    "draw_network",
    "draw_points",
    "draw_regions",
    "draw_valley",
    "figure",
]
