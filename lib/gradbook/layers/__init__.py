"""Layers for `gradbook.Model`, with PyTorch's names, arguments, shapes and states."""

from gradbook.layers.activations import ReLU, Sigmoid, Tanh
from gradbook.layers.dropout import Dropout
from gradbook.layers.function import Function
from gradbook.layers.layer import Buffer, Layer, Parameter
from gradbook.layers.linear import Linear
from gradbook.layers.sequential import Residual, Sequential
from gradbook.layers.step import Step

__all__ = [
    "Buffer",
    "Dropout",
    "Function",
    "Layer",
    "Linear",
    "Parameter",
    "ReLU",
    "Residual",
    "Sequential",
    "Sigmoid",
    "Step",
    "Tanh",
]
