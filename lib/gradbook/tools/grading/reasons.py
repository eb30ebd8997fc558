"""Say why an answer failed on inputs that must stay secret.

The answer can write any part of its verdict: a type's name, an error's text, a shape.
So no word is copied from there. A verdict only chooses among sentences that are here.
"""

import builtins
import re

from gradbook.exercises.judging import AS_GIVEN, BLANK
from gradbook.tools.grading.trial import ENDINGS

TYPES = ["tuple", "list", "dict", "set", "str", "int", "float", "float64", "ndarray"]
FORMS = ["dict", "tuple", "list", "string"]
ERRORS = [name for name in vars(builtins) if name.endswith("Error")]
AS_THEY_ARE = [
    BLANK,
    AS_GIVEN,
    *(message for _, message in ENDINGS.values()),
    "The code is as it was given.",
    "There is no function or class of this name.",
    "Running its definition did not give a function.",
    "It is not valid Python.",
]
# The first pattern that is found gives the sentence.
SENTENCES = {
    **{f"^{re.escape(sentence)}": sentence for sentence in AS_THEY_ARE},
    **{rf"^It raised {name}\b": f"It raised {name}." for name in ERRORS},
    "^It raised ": "It raised an error.",
    "^It uses ": "It uses something that this exercise does not permit.",
    r"^It returned None\b": "It returned None. Is a `return` missing?",
    **{
        f"^It returned a value of type {kind}, where a {form} ": (
            f"It returned a value of type {kind}, where a {form} was expected."
        )
        for kind in TYPES
        for form in FORMS
    },
    "^It returned ": "It returned another kind of value than was asked for.",
    "^It changed its argument": "It changed an argument that the caller still needs.",
    "^The result (lacks|should not have)|^It should return": (
        "The result does not have the parts that were asked for."
    ),
    "should have shape|has the wrong shape": "The result has the wrong shape.",
    "^The formula is right on ordinary inputs": (
        "The formula is right on ordinary inputs, but not on extreme ones."
    ),
    "holds NaN or infinity": "The result holds NaN or infinity.",
    "the right shape, and the wrong value": (
        "The result has the right shape, and the wrong value."
    ),
}
EARNED = re.compile(r"It earns .*? points, for .*?`\. ")


def without_inputs(message: str) -> str:
    """The kind of fault that a verdict's message tells of, or nothing."""
    fault = EARNED.sub("", message, count=1)
    return next((s for found, s in SENTENCES.items() if re.search(found, fault)), "")
