"""Respell one side of a step as the TeX that the grammar reads."""

import re
from dataclasses import dataclass, field
from itertools import takewhile

from gradbook.algebra.grammar import BRACKETS, CONDITIONS, FOLDS, FUNCTIONS, OTHERWISE
from gradbook.exercises.derivations.chains import (
    JOINING,
    PAIRS,
    grouped,
    outermost,
)
from gradbook.exercises.derivations.limits import (
    MAX_TOKENS,
    Unreadable,
    word_like,
)
from gradbook.exercises.derivations.points import WHOLE_NUMBERS, Scope
from gradbook.exercises.derivations.scanning import GREEK

PARTIAL, ONE = r"\partial", r"\mathbf{1}"
RUNNING = r"\kappa"  # the index of a sum or a limit that was typed with none
ACCENT_COMMANDS = (r"\hat", r"\bar", r"\tilde")
BARS = {"|": (r"\lvert", r"\rvert"), r"\|": (r"\lVert", r"\rVert")}
SOFTMAX, COVARIANCE = r"\operatorname{softmax}", r"\operatorname{Cov}"
DOT, OUTER = r"\operatorname{dot}", r"\operatorname{outer}"
OPERATORS = {
    *FUNCTIONS,
    *FOLDS,
    SOFTMAX,
    COVARIANCE,
    r"\operatorname{Var}",
    r"\mathbb{E}",
}
OPERATORS |= {r"\lim", r"\nabla", r"\sech", PARTIAL}
SIGNS = {*JOINING, *CONDITIONS, ",", ";", r"\to", r"\lvert", r"\lVert"}
# Nothing else is ever written into a page as TeX.
VOCABULARY = {*OPERATORS, *SIGNS, *PAIRS, *PAIRS.values(), *"^_'", ONE, OTHERWISE}
VOCABULARY |= {r"\frac", r"\top", r"\infty", r"\dots", r"\rvert", r"\rVert"}
AS_SHOWN = {"<": r"\lt", ">": r"\gt", "*": r"\ast", r"\sech": r"\operatorname{sech}"}


def is_letter(word: str) -> bool:
    return bool(re.fullmatch("[A-Za-z]", word)) or (
        word[:1] == "\\" and word[1:] in GREEK
    )


def is_name(word: str) -> bool:
    r"""A letter, perhaps as in \hat{m}, W^{(l)} or \beta_{1}: each is one token."""
    letter = re.split(r"[\^_]", word)[0]
    return is_letter(re.sub(r"^\\(?:hat|bar|tilde)\{(.*)\}$", r"\1", letter))


def is_number(word: str) -> bool:
    return bool(re.fullmatch(r"[0-9]+(\.[0-9]+)?", word))


def braced(words: list[str]) -> list[str]:
    return ["{", *words, "}"]


def unwrapped(words: list[str]) -> list[str]:
    """Less any brackets that hold all the rest."""
    while words and words[0] in BRACKETS and len(grouped(words)) == 1:
        words = words[1:-1]
    return words


@dataclass
class Unit:
    """A token or a group, with its scripts."""

    base: list[str]
    below: list[str] = field(default_factory=list)
    above: list[str] = field(default_factory=list)
    primes: int = 0

    @property
    def head(self) -> str:
        return self.base[0]

    def tokens(self) -> list[str]:
        below = ["_", *braced(self.below)] * bool(self.below)
        above = ["^", *braced(self.above)] * bool(self.above)
        if self.above == [r"\top"] and "," in self.below:  # the entry of a transpose
            return ["(", *self.base, *above, ")", *below]
        return [*self.base, *below, *["'"] * self.primes, *above]


def joined(units: list[Unit]) -> list[str]:
    return [word for unit in units for word in unit.tokens()]


def respelled(words: list[str], scope: Scope) -> list[str]:
    if len(words) > MAX_TOKENS:
        raise Unreadable(f"one formula has over {MAX_TOKENS} symbols", words)
    result = joined(Speller(words, scope).units())
    for word in result:
        if not (word in VOCABULARY or is_name(word) or is_number(word)):
            raise Unreadable(f"`{word}` is not something that the check knows", [word])
    return result


class Speller:
    """Gathers tokens into units, and then rewrites the other ways of saying things."""

    def __init__(self, words: list[str], scope: Scope, subscript: bool = False) -> None:
        self.parts, self.scope, self.subscript = grouped(words)[::-1], scope, subscript
        self.has_dots = [r"\dots"] in self.parts

    def within(self, words: list[str], subscript: bool = False) -> list[str]:
        return joined(Speller(words, self.scope, subscript).units())

    def coming(self) -> str:
        return self.parts[-1][0] if self.parts else ""

    def units(self) -> list[Unit]:
        units: list[Unit] = []
        while self.parts:
            unit, last = self.unit(), units[-1].head if units else "+"
            if unit.head in BARS:
                opening, closing = BARS[unit.head]
                heads = [u.head for u in units]
                shut = heads.count(opening) > heads.count(closing) and last not in SIGNS
                unit.base = [word_like(closing if shut else opening, unit.head)]
                unit.below = [] if unit.below in (["2"], ["F"]) else unit.below
            if self.subscript and is_name(last) and is_name(unit.head):
                units.append(Unit([","]))
            if not (unit.head == "+" and last in SIGNS):
                units += self.with_argument(self.as_indicator(unit))
        return self.with_fractions(units)

    def unit(self) -> Unit:
        unit = Unit(self.base())
        if not self.subscript:
            self.take_unmarked_subscript(unit)
        while self.coming() in ("^", "_", "'"):
            mark = self.parts.pop()[0]
            if mark == "'":
                unit.primes += 1
                continue
            if unit.below if mark == "_" else unit.above:
                unit = Unit(braced(unit.tokens()))
            script = self.script(mark, unit)
            turned = mark == "^" and script[-2:] in (["T", "}"], [r"\top", "}"])
            if turned and self.takes_layer(unit, [*script[:-2], "}"]):  # W^{(l)T}
                script = script[-2:-1]
            if mark == "_":
                unit.below = self.within(unwrapped(script), unit.head not in FOLDS)
            elif set(unwrapped(script)) == {"'"}:
                unit.primes += len(unwrapped(script))
            elif not self.takes_layer(unit, script):
                unit.above = self.within(unwrapped(script))
                if unit.above == ["T"] and "T" not in self.scope.quantities:
                    unit.above = [r"\top"]
                elif unit.above[:1] == ["("]:  # the grammar would see a layer's number
                    unit.above = braced(unit.above)
        return unit if self.subscript or not is_name(unit.head) else self.named(unit)

    def touches(self, word: str) -> bool:
        """Whether what comes next was typed straight after this one character."""
        return getattr(self.coming(), "column", 0) == getattr(word, "column", -2) + 1

    def take_unmarked_subscript(self, unit: Unit) -> None:
        """zi, Wij and w1 have subscripts, as a whole array has no use for an index."""
        known, indices = self.scope.quantities, self.scope.indices
        if unit.head in (r"\pi", r"\xi") and unit.head[1] in known and "i" in indices:
            unit.base, unit.below = [word_like(unit.head[1], unit.head)], ["i"]
            return
        room = len(known[unit.head].extents) if unit.head in known else 0
        if unit.head == r"\delta" and not room:
            room = 2
        last, taken = unit.head, list[str]()
        while len(taken) < room and self.touches(last):
            if not (self.coming() in indices or self.coming().isdigit()):
                break
            taken += self.parts.pop()
            last = taken[-1]
        unit.below = self.within(taken, subscript=True)

    def base(self) -> list[str]:
        word, *rest = self.parts.pop()
        if word in ("^", "_", "'"):
            raise Unreadable(f"there is nothing before this `{word}`", [word])
        if rest:
            inside = self.within(rest[:-1])
            if word == r"\langle":
                return _product_of_two(word, grouped(inside))
            if word == "{" and inside and len(outermost(inside)) == 1:
                return inside
            is_operator = inside[:5] == [r"\frac", "{", PARTIAL, "}", "{"]
            if is_operator and len(outermost(inside)) == 3:  # (d/dz) f
                return inside
            return [word, *inside, rest[-1]]
        if word in (DOT, OUTER) and self.coming() == "(":
            inside = self.within(self.parts.pop()[1:-1])
            return _product_of_two(word, grouped(inside))
        if word in ACCENT_COMMANDS:
            letter, *scripts = unwrapped(self.argument(word)) or [""]
            if not is_letter(letter):
                raise Unreadable(f"`{word}` goes over one letter", [word])
            self.parts += grouped(scripts)[::-1]
            return [word_like(f"{word}{{{letter}}}", word)]
        if word in (r"\frac", r"\sqrt"):
            top = self.within(_bare(self.argument(word)))
            if word == r"\sqrt":
                return [word, *braced(top)]
            return _quotient(word, top, self.within(_bare(self.argument(word))))
        if word == "V" and word not in self.scope.quantities:
            noisy = "noise" in map(self.scope.domain, self.scope.quantities)
            if noisy and self.coming() in BRACKETS:
                return [word_like(r"\operatorname{Var}", word)]
        if word in "dE" and word not in self.scope.quantities and not self.subscript:
            if word == "E" and self.coming() in BRACKETS:
                return [word_like(r"\mathbb{E}", word)]
            if word == "d" and self.coming() not in ("", "_", "+", "-"):
                return [word_like(PARTIAL, word)]
        return [word]

    def argument(self, command: str) -> list[str]:
        r"""A group or one token, as TeX takes it: \frac12 is a half."""
        if not self.parts:
            raise Unreadable(f"`{command}` lacks something to act on", [command])
        part = self.parts.pop()
        if command == r"\frac" and part[0].isdigit() and len(part[0]) > 1:
            self.parts.append([word_like(part[0][1:], part[0])])
            return [word_like(part[0][0], part[0])]
        return part

    def script(self, mark: str, unit: Unit) -> list[str]:
        """More than TeX would take, where that is plainly meant: e^-z_i, or W_ij."""
        words = self.parts.pop() if self.coming() in ("-", "+") else []
        words = words + self.argument(word_like(mark, unit.head))
        if words[-1] in (r"\frac", *ACCENT_COMMANDS):
            self.parts.append([words.pop()])
            words += self.base()
        exponential = mark == "^" and unit.head == "e"
        while len(words[-1]) == 1 and words[-1].isalnum() and is_letter(self.coming()):
            letter = self.coming()
            if not self.touches(words[-1]):
                break
            is_index = self.scope.domain(letter) in (None, *WHOLE_NUMBERS)
            if not (
                (exponential and words[-1].isdigit())
                or (
                    mark == "_"
                    and is_index
                    and letter not in "de"
                    and words[-1].isalpha()
                )
            ):
                break
            words += self.parts.pop()
        if self.scope.indices.get(words[0]) == "steps":
            words += self.offsets(words[-1], is_power=mark == "^")
        if self.coming() == "_" and (
            exponential or (mark == "_" and unit.head in (r"\nabla", PARTIAL))
        ):
            words += self.parts.pop() + self.argument(word_like("_", unit.head))
        if not unwrapped(words):
            raise Unreadable(f"there is nothing after this `{mark}`", words)
        return words

    def offsets(self, step: str, is_power: bool) -> list[str]:
        """V_t-1 is V_{t-1}, and μ^t-1 g is μ^{t-1} g. But (μ^t-1) is as TeX has it."""
        before, words = [*self.parts], [step]
        while self.coming() in ("+", "-") and self.touches(words[-1]):
            sign, offset = self.parts.pop(), self.coming()
            is_count = offset.isdigit() or offset in self.scope.indices
            if not (is_count and self.touches(sign[0])):
                self.parts.append(sign)
                break
            words += sign + self.parts.pop()
        if is_power and self.coming() in ("", "+", "-", "/") and not self.has_dots:
            self.parts = before
            return []
        return words[1:]

    def takes_layer(self, unit: Unit, script: list[str]) -> bool:
        """W^{(l)} is a name, and so is W^l if the exercise has W^{(l)}."""
        inside = ["l" if word == r"\ell" else word for word in unwrapped(script)]
        if not re.fullmatch(r"[A-Za-z0-9+-]+", "".join(inside)):
            return False
        name = f"{unit.head}^{{({''.join(inside)})}}"
        as_printed = script[:2] == ["{", "("] and unit.head != "e"
        known = name in self.scope.quantities and not inside[0].isdigit()
        if is_name(unit.head) and "^" not in unit.head and (known or as_printed):
            unit.base = [word_like(name, unit.head)]
            return True
        return False

    def named(self, unit: Unit) -> Unit:
        """β₁ is one name. δ_{ij} is Kronecker's, and W may be short for W^{(l)}."""
        name, known = unit.head, self.scope.quantities
        is_matrix = name in known and len(known[name].extents) > 1
        parts = grouped(unit.below)
        if name in (r"\delta", "I") and parts.count([","]) == 1 and not is_matrix:
            equal = ["=" if part == [","] else w for part in parts for w in part]
            return Unit([word_like(ONE, name), r"\{", *equal, r"\}"], [], unit.above)
        if name in known and not unit.below and self.coming() == "[":  # as in NumPy
            inside = self.parts[-1][1:-1]
            if inside and all(w in self.scope.indices or w == "," for w in inside):
                unit.below = self.parts.pop()[1:-1]
        if is_matrix and known[name].domain and unit.primes and not unit.below:
            unit.primes, unit.above = 0, [r"\top"]
        if name in known or name == "e":
            return unit
        if not unit.below and f"{name}_{{{self.coming()}}}" in known:
            unit.below = self.parts.pop()
        if len(unit.below) == 1 and unit.below[0].isdigit() and "_" not in name:
            name, unit.below = f"{name}_{{{unit.below[0]}}}", []
        longer = [k for k in known if k.startswith((name + "^", name + "_"))]
        unit.base = [word_like(longer[0] if len(longer) == 1 else name, unit.head)]
        return unit

    def as_indicator(self, unit: Unit) -> Unit:
        """[i = j], 1(i = j) and I_{i = j} are all 1{i = j}."""
        is_one = unit.head in (ONE, "1", "I", r"\delta") and len(unit.base) == 1
        inside = unwrapped(unit.base) if unit.head in BRACKETS else []
        following = unwrapped(self.parts[-1]) if self.coming() in BRACKETS else []
        if is_one and unit.below:
            inside = unit.below
        elif is_one and set(outermost(following)) & set(CONDITIONS):
            inside = self.within(unwrapped(self.parts.pop()))
        if set(outermost(inside)).isdisjoint(CONDITIONS):
            return unit
        return Unit([word_like(ONE, unit.head), r"\{", *inside, r"\}"], [], unit.above)

    def with_argument(self, unit: Unit) -> list[Unit]:
        """σ alone is σ(z), also in σ(1 − σ). And p(z) is just p."""
        quantity = self.scope.quantities.get(unit.head)
        if unit.head == PARTIAL and unit.below:
            bottom = braced([PARTIAL, *unit.below])
            return [Unit([word_like(r"\frac", unit.head), *braced([PARTIAL]), *bottom])]
        if quantity and unit.below == [r"\infty"]:
            limit = [r"\lim", "_", *braced([RUNNING, r"\to", r"\infty"])]
            term = Unit(unit.base, [RUNNING]).tokens()
            return [Unit(["(", *limit, *term, ")"], [], unit.above)]
        if unit.head == r"\nabla" and not unit.below:
            unit.below = self.scope.variable[:1]
        if unit.head in FOLDS and not unit.above:
            self.with_limits(unit)
        if unit.head in FOLDS and "=" not in unit.below:
            unit.above = []
            letters = [word for word in unit.below if word != ","]
            if letters and all(map(is_letter, letters)):
                return [Unit(unit.base, [letter]) for letter in letters]
        if quantity is None or self.subscript:
            return [unit]
        group = self.parts[-1] if self.coming() in BRACKETS else []
        if quantity.parameter in self.scope.quantities:
            text = " ".join(group)
            bare = re.search(re.escape(unit.head) + r" (?![(\[{'^])", text)
            power, unit.above = unit.above, []  # σ²(z) is σ(z)²
            if bare or not (group or self.coming() == quantity.parameter):
                return [unit, Unit(["(", quantity.parameter, ")"], [], power)]
            argument = self.unit()
            argument.base = ["(", *unwrapped(argument.base), ")"]
            argument.above = argument.above or power
            return [unit, argument]
        elif quantity.rules and not quantity.parameter and group[:1] == ["("]:
            names = {word for word in group[1:-1] if word not in ",;"}
            listed = all(word in ",;" for word in group[2:-1:2])
            if (
                names
                and listed
                and names <= self.scope.sources(quantity.rules[0].names)
            ):
                self.parts[-1] = [unit.head]
                rest = self.unit()
                unit.below, unit.above = (
                    unit.below or rest.below,
                    unit.above or rest.above,
                )
        return [unit]

    def with_limits(self, fold: Unit) -> None:
        """k < t runs from 0 to t − 1. A sum with no index takes the only one."""
        text = " ".join(fold.below)
        if found := re.fullmatch(r"(?:(.+) (<|\\le) )?(\S+) (<|\\le) (.+)", text):
            first, after, index, before, last = found.groups("")
            counts = before != "<" and self.scope.domain(last) == "size"
            start = first.split() + ["+", "1"] * (after == "<") or [str(int(counts))]
            fold.below = [index, "=", *start]
            fold.above = last.split() + ["-", "1"] * (before == "<")
        elif found := re.fullmatch(
            r"(\S+ = .+?) (?:, )?\\(?:dots|to) (?:, )?(.+)", text
        ):
            fold.below, fold.above = found[1].split(), found[2].split()
        elif fold.below[1:2] == [r"\ge"] and fold.below[-1].isdigit():
            if self.scope.indices.get(fold.below[0]) == "steps":
                fold.below[1], fold.above = "=", [r"\infty"]
        elif not text:
            term = takewhile(lambda part: part[0] not in "+-", reversed(self.parts))
            letters = {word for part in term for word in part} & {*self.scope.indices}
            fold.below = [*letters] * (len(letters) == 1)

    def with_fractions(self, units: list[Unit]) -> list[Unit]:
        """dJ/dz is a fraction."""
        place = 0
        while place < len(units):
            heads = [unit.head for unit in units[place:]]
            if heads[0] == PARTIAL:
                stop = next((k for k, h in enumerate(heads) if h in SIGNS), 0)
                if stop and heads[stop : stop + 2] == ["/", PARTIAL]:
                    self.gather(units, place, place + stop)
                elif stop and heads[stop] == "/" and heads[stop + 1 :]:
                    below = unwrapped(units[place + stop + 1].tokens())
                    if below[:1] == [PARTIAL]:  # ∂J/(∂z)
                        units[place : place + stop + 2] = [
                            Unit(
                                _quotient(
                                    heads[0], joined(units[place : place + stop]), below
                                )
                            )
                        ]
            place += 1
        return units

    def gather(self, units: list[Unit], start: int, slash: int) -> None:
        end = slash + 1
        for _ in range(2 if units[start].above else 1):
            if end + 1 < len(units) and units[end].head == PARTIAL:
                variable = units[end + 1]
                quantity = self.scope.quantities.get(variable.head)
                called = variable.head in FUNCTIONS or (quantity and quantity.parameter)
                end += 3 if called else 2
                if variable.above == ["2"]:
                    break
        bottom = joined(units[slash + 1 : end])
        units[start:end] = [
            Unit(_quotient(units[start].head, joined(units[start:slash]), bottom))
        ]


def _product_of_two(kind: str, parts: list[list[str]]) -> list[str]:
    """⟨a, b⟩, or NumPy's dot(a, b) or outer(a, b)."""
    if parts.count([","]) != 1:
        raise Unreadable("this product needs two vectors, and a comma", [kind])
    turned = ["^", *braced([r"\top"])]
    between = [")", *{DOT: [r"\cdot"], OUTER: []}.get(kind, turned), "("]
    inside = [w for part in parts for w in (between if part == [","] else part)]
    return braced([word_like("(", kind), *inside, ")", *turned * (kind == OUTER)])


def _bare(argument: list[str]) -> list[str]:
    return argument[1:-1] if argument[0] in ("{", "(") else argument


def _quotient(place: str, top: list[str], bottom: list[str]) -> list[str]:
    top = [PARTIAL] if top == ["d"] and bottom[:1] == [PARTIAL] else top
    if top[:2] == [PARTIAL, "^"] and bottom[-4:] == ["^", "{", "2", "}"]:
        if r"\frac" in bottom:
            raise Unreadable("give a name to what is below the line", [place])
        bottom = bottom[:-4] * 2  # ∂z² is ∂z ∂z
    return [word_like(r"\frac", place), *braced(top), *braced(bottom)]


def as_tex(words: list[str]) -> str:
    """Respelled tokens, as TeX to show."""
    shown, opened = [], [""]
    for place, word in enumerate(words):
        if word in PAIRS:
            opened.append(word)
        elif word in PAIRS.values() and opened[1:]:
            opened.pop()
        if word in ",;" and opened[-1].startswith(r"\begin"):
            word = "&" if word == "," else r"\\"
        elif words[place + 1 : place + 2] in (["^"], ["'"], ["_"]) and is_name(word):
            clash = words[place + 1].replace("'", "^") in word
            word = f"{{{word}}}" if clash or "^" in word else word
        shown.append(AS_SHOWN.get(word, word))
    return re.sub(r" (?=[{}^_'])|(?<=[{^_]) ", "", " ".join(shown))
