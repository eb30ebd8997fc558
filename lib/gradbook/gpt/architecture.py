"""GPT-2's design (Radford and others, 2019)."""

import math
from typing import Any

from gradbook import layers as nn
from gradbook.layers.slots import normal
from gradbook.model import Model
from gradbook.support import inputs

DEVIATION = 0.02  # of the starting weights


def block(
    width: int, heads: int, dropout: float = 0.0, bias: bool = True
) -> nn.Sequential:
    """A pre-norm transformer block: causal self-attention, and then an MLP."""
    attention = nn.Residual(
        nn.LayerNorm(width, bias=bias),
        nn.SelfAttention(width, heads, dropout, bias, causal=True),
        nn.Dropout(dropout),
    )
    mlp = nn.Residual(
        nn.LayerNorm(width, bias=bias),
        nn.Linear(width, 4 * width, bias),
        nn.GELU("tanh"),
        nn.Linear(4 * width, width, bias),
        nn.Dropout(dropout),
    )
    return nn.Sequential(attention, mlp)


def stack(
    vocabulary: int,
    context: int,
    width: int,
    heads: int,
    depth: int,
    dropout: float = 0.0,
    bias: bool = True,
) -> nn.Sequential:
    """The layers that take tokens (N, T) to logits (N, T, vocabulary)."""
    embedding = nn.Embedding(vocabulary, width)
    output = nn.Linear(width, vocabulary, bias=False)
    output.weight = embedding.weight  # tied: one table reads tokens and scores them
    return nn.Sequential(
        embedding,
        nn.PositionalEmbedding(context, width),
        nn.Dropout(dropout),
        *(block(width, heads, dropout, bias) for _ in range(depth)),
        nn.LayerNorm(width, bias=bias),
        output,
    )


def initialize(layers: nn.Sequential, depth: int) -> None:
    """Start the matrices small and the biases at 0."""
    for name, slot in layers.slots().items():
        if len(slot.shape) == 2:
            slot.start = normal(DEVIATION)
        elif name.endswith("bias"):
            slot.start = 0.0
    # 2 × depth branches add to x. With this scale, their total variance is that of one.
    for l in range(depth):
        attention, mlp = layers[3 + l]
        for last in (attention[1].out_proj, mlp[3]):
            last.weight.start = normal(DEVIATION / math.sqrt(2 * depth))


def model(
    vocabulary: int,
    context: int,
    width: int,
    heads: int,
    depth: int,
    *,
    dropout: float = 0.0,
    bias: bool = True,
    dtype: Any = "float32",
    device: str = "cpu",
    seed: int = 0,
) -> Model:
    """An untrained GPT. It takes tokens (N, T) to logits (N, T, vocabulary).

    The logits at each position are for the token that follows it.

    Args:
        vocabulary: The number of different tokens.
        context: The most tokens that it reads at once. T may be anything up to this.
        width: The length of each position's vector.
        heads: The heads of each attention layer. They must divide `width`.
        depth: The number of transformer blocks.
        dropout: Its chance, on the embeddings, the attention weights and each branch.
        bias: Whether the linear and normalization layers have biases.
        dtype, device, seed: As for `Model`.
    """
    sizes = {"vocabulary": vocabulary, "width": width, "heads": heads, "depth": depth}
    vocabulary, width, heads, depth = (
        inputs.whole_number(size, name, 2 if name == "vocabulary" else 1)
        for name, size in sizes.items()
    )
    if width % heads:
        raise ValueError(f"heads={heads} must divide width={width}")
    inputs.below_one(dropout, "dropout")
    layers = stack(vocabulary, context, width, heads, depth, dropout, bias)
    initialize(layers, depth)
    return Model(layers, dtype=dtype, device=device, seed=seed)
