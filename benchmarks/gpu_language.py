"""On a real GPU, train nanoGPT's larger Shakespeare model beside its published loss.

nanoGPT reports its best validation loss, after which the model overfits. So this run
ends once that loss has failed to improve twice.
"""

import argparse
import os
from pathlib import Path
from time import perf_counter

from gpu import RESULTS, SETTINGS, real_card
from recording import record

import gradbook as gb
from gradbook import gpt
from gradbook.experiments.published.language import Recipe, follow, split

PUBLISHED_LOSS, CONTEXT = 1.4697, 256
RECIPE, STAGES, PATIENCE = Recipe(steps=5000, batch_size=64), 20, 2


def main(out: Path) -> None:
    """Write gpu-language.json in `out`."""
    os.environ.update(SETTINGS)
    card, text, start = real_card(), gb.datasets.shakespeare(), perf_counter()
    training, held_out = split(gpt.CharacterTokenizer(text).encode(text))
    net = gpt.model(65, CONTEXT, 384, 6, 6, dropout=0.2, bias=False, device="gpu")
    losses: dict[int, float] = {}
    for stage, _ in enumerate(follow(RECIPE, net, training, 0, STAGES), 1):
        loss = net.objective(*gb.windows(held_out, CONTEXT))
        losses[stage * RECIPE.steps // STAGES] = round(loss, 4)
        print(losses, flush=True)
        if min(losses.values()) < min([*losses.values()][-PATIENCE:]):
            break
    out.mkdir(parents=True, exist_ok=True)
    figures = {"card": card, "published": PUBLISHED_LOSS, "best": min(losses.values())}
    figures |= {"held out, by step": losses, "seconds": round(perf_counter() - start)}
    record(str(out.resolve() / "gpu-language"), figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=RESULTS, help="where to write")
    main(parser.parse_args().out)
