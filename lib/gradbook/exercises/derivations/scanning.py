"""Cut what a student typed into TeX tokens and words of prose."""

import re
import unicodedata
from collections.abc import Collection, Iterator

from gradbook.algebra.grammar import ELEMENTWISE
from gradbook.exercises.derivations.limits import MAX_CHARACTERS, Unreadable, Word

PROSE = "§"  # starts a token that is a word of prose
GAP, BREAK = r"\quad", "\n"  # a place where a formula may end, and a line's end
REMARK_MARK = "§&&"


def words_of(text: str) -> set[str]:
    return set(text.split())


GREEK = words_of(
    "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi pi rho sigma "
    "tau phi chi psi omega Gamma Delta Theta Lambda Phi Psi Omega ell"
)
NAMED_OPERATORS = words_of("diag tr Var Cov softmax dot outer")
COMMANDS = {*GREEK, *ELEMENTWISE, *NAMED_OPERATORS} - {"dot", "outer"}
COMMANDS |= words_of("ln frac nabla cdot odot sech eps lam lamda")
# These are English too, so they need a subscript or a bracket to count as formulas.
CALLED = words_of("sum prod max min lim sigmoid softmax grad partial var cov")
CALLED |= {"dot", "outer"}
ENGLISH = words_of(
    "am an as at be by do eq go ie if in is it its let my no of ok on or so to up us "
    "use we add all and any are but can for get had has may new not now one our put "
    "say see set the two was way yet qed"
)
SPELLINGS = {
    spelling: meaning
    for meaning, spellings in {
        "-": "− – —",
        "'": r"′ ’ \prime",
        "=": r"==",
        ":=": r"\coloneqq \triangleq \equiv ≔ ≡",
        ";": r"\Rightarrow \implies \iff \Leftrightarrow \therefore \Longrightarrow "
        "=> ==> --> <=> ⇒ ⟹ ⇔ ∴",
        "^": "**",
        "*": r"\ast ∗",
        "/": r"\div ÷",
        "(": r"\lparen",
        ")": r"\rparen",
        "[": r"\lbrack \llbracket",
        "]": r"\rbrack \rrbracket",
        "|": r"\vert \lvert \rvert",
        r"\|": r"\Vert \lVert \rVert || ‖",
        r"\{": r"\lbrace",
        r"\}": r"\rbrace",
        r"\cdot": r"\times @ · ⋅ × •",
        r"\odot": r"\circ ⊙ ∘ .*",
        r"\frac": r"\dfrac \tfrac \cfrac",
        r"\log": r"\ln",
        r"\ne": r"\neq != ≠ \not=",
        r"\le": r"\leq <= ≤",
        r"\ge": r"\geq >= ≥",
        r"\approx": "≈",
        r"\to": r"\rightarrow \longrightarrow -> → ⟶",
        r"\dots": r"\cdots \ldots \vdots \dotsb ... .. … ⋯",
        r"\infty": "∞",
        r"\partial": "∂",
        r"\nabla": r"\grad ∇",
        r"\sum": r"\Sigma ∑",
        r"\prod": r"\Pi ∏",
        r"\sqrt": "√",
        r"\top": r"\intercal ⊤",
        r"\sigma": r"\sigmoid",
        r"\epsilon": r"\varepsilon \eps",
        r"\phi": r"\varphi",
        r"\lambda": r"\lamda \lam",
        r"\ell": "ℓ",
        r"\hat": r"\widehat",
        r"\bar": r"\overline",
        r"\tilde": r"\widetilde",
        r"\mathbf{1}": "𝟙",
        r"\mathbb{E}": "𝔼",
        r"\operatorname{Var}": r"\var",
        r"\operatorname{Cov}": r"\cov",
        GAP: r"\qquad $ $$ \( \) \[ \]",
        BREAK: r"\\ \newline",
        REMARK_MARK: r"&& \because ∵",
    }.items()
    for spelling in spellings.split()
}
SPELLINGS |= {"\\" + name: rf"\operatorname{{{name}}}" for name in NAMED_OPERATORS}
SCANNED = re.compile(
    r"(?P<skip>(?:%|#|//|<--|←)[^\n]*|(?:np|math)\.(?=[a-z])"
    r"|(?<![^\n]) *[-*•] (?=\$|\*\*|[A-Z][a-z]{2})"  # Markdown's bullets and bold
    r"|\*\*(?=[A-Z][a-z])|(?<=[a-z]{2}[a-z:.])\*\*(?!\S)"
    r"|[^\S\n]+|&(?!\s*&)|[~`✓∎□]|\\[,;:!> ]"
    r"|\\(?:left|right)\.|\\(?:tag|label|hspace|color|textcolor)\*?\{[^{}]*\}"
    r"|\\(?:left|right|[bB]igg?[lrm]?|displaystyle|textstyle|(?:no)?limits|nonumber"
    r"|notag|rm|bf|vec|mathbf|boldsymbol|bm|mathcal|mathit|mathsf|checkmark|qed"
    r"|(?:black)?square)(?![a-zA-Z]|\s*\{?\s*1))"
    r"|(?P<short>\b(?:i\.e|e\.g|w\.r\.t|s\.t)\b\.?|\bw/(?= [a-z]{2}))"
    r"|(?P<dot>(?<=[^\W\d]|[)}])\.(?=\(|(?!T)[^\W\d](?![A-Za-z])))"
    r"|(?P<one>\\(?:math\w+|bm|boldsymbol)\s*(?:\{\s*1\s*\}|1)|\\mathbb\{I\})"
    r"|(?P<mean>\\mathbb\s*(?:\{E\}|E))"
    r"|\\(?:text\w{0,2}|mathrm|mbox|operatorname)\s*\{(?P<text>(?:[^{}]|\{[^{}]*\})*)\}"
    r"|(?P<cases>\\\{\s*\\begin\{array\}\{\w*\})"
    r"|\\(?P<edge>begin|end)\{(?P<environment>\w+)\*?\}(?:\{[lcr]+\})?"
    r"|\w[\u0302-\u0304]|(?P<run>[A-Za-z]+(?![\u0302-\u0304])(?:['’](?:s|t|ll)\b)?)"
    r"|\\not=|\\[a-zA-Z]+|\\\\(?:\[\d\w*\])?|\\.|[0-9]+(?=\.\.)|[0-9]*\.?[0-9]+|\.\.\.|(?<=\w)\.\.(?=\w)|&\s*&|\$\$"
    r"|<=>|==>|-->|[=!<>:]=|[=-]>|\|\||\.?\*\*?|\.T\b|.",
    re.DOTALL,
)
# Without the r before a string, Python makes \frac a form feed and "rac".
UNESCAPED = {
    "\f": r"\\f",
    "\b": r"\\b",
    "\a": r"\\a",
    "\v": r"\\v",
    "\t(?=ext|heta|op|imes|anh|frac|ilde|au\\b|ag\\b|o\\b|herefore|riangleq)": r"\\t",
    "\r(?=ight|angle|ho|m\\b|[vV]ert|brac)": r"\\r",
    "\n(?=abla|eq\\b|e +\\w|onumber|otag)": r"\\n",
    r"(?<!\\)\\(?=[ \t]*\n)": r"\\\\",
}
WIDE_FONTS = re.compile(
    r"\\(?:vec|math(?:bf|cal|it|sf)|boldsymbol|bm)\{(\\?[^\W\d]+)\}"
)
SCRIPTS = {"^": "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿᵀᵗᵏᶻˡ", "_": "₀₁₂₃₄₅₆₇₈₉₊₋ᵢⱼₖₙₜₘ"}
ACCENTS = {"\u0302": r"\hat", "\u0304": r"\bar", "\u0303": r"\tilde"}
# xbar, x_bar, x_{bar}, x-bar and x bar. In "s bar x", the bar is over the x.
ACCENT_AFTER = re.compile(
    r"(?<![\\A-Za-z])(?!(?i:that|what|chat))(?P<letter>[^\W\d_])"
    r"(?:_(\{)|[_-]| (?!\w+ [^\W\d_](?![A-Za-z])))?(?P<accent>bar|hat|tilde)"
    r"(?(2)\}|(?![A-Za-z]))"
)


def lacks_its_r(text: str) -> bool:
    """Whether Python has turned one of its TeX commands into a control character."""
    return any(re.search(damage, text) for damage in [*UNESCAPED][:-1])


def restored(text: str) -> str:
    """The text as it was typed, from the line after its opening quotes."""
    if len(text) > MAX_CHARACTERS:
        raise Unreadable(f"it is longer than {MAX_CHARACTERS:,} characters")
    if "\b" in text:  # and there, the \\ between two cases has become one backslash
        text = text.replace(" \\ ", " \\\\ ")
    for damage, typed in UNESCAPED.items():
        text = re.sub(damage, typed, text)
    text = re.sub(r"\A *\n", "", re.sub(r"\r\n?", "\n", text)).rstrip()
    return "".join(c if c.isprintable() or c.isspace() else "\ufffd" for c in text)


def scanned(text: str, names: Collection[str]) -> list[str]:
    """`names` tell a product, such as Wx, from a word."""
    marks = {command[1:]: mark for mark, command in ACCENTS.items()}
    text = ACCENT_AFTER.sub(
        lambda m: (m["letter"] + marks[m["accent"]]).rjust(len(m[0])), text
    )
    text = re.sub(r"([d∂])2(\w ?/ ?[d∂]\w)2", r"\1²\2²", text)
    letters = {name[0] for name in names} | {"d", "e"}
    letters |= set(re.findall(r"\b([A-Za-z])(?:_\S+)? *:?=", text))
    return list(Scanner(text, letters).words())


class Scanner:
    """Goes through the text once, and notes where each token was."""

    def __init__(self, text: str, letters: set[str]) -> None:
        # Spaces take a font's place, so that columns stay true.
        self.text = WIDE_FONTS.sub(lambda m: m[1].rjust(len(m[0])), text)
        known = sorted({*COMMANDS, *letters}, key=len, reverse=True)
        self.product = re.compile("|".join(map(re.escape, known)))
        self.displayed = False  # within $$ or an environment
        self.table = ""  # the cases or matrix that is open
        self.last = ""

    def words(self, start: int = 0, end: int = MAX_CHARACTERS) -> Iterator[Word]:
        for found in SCANNED.finditer(self.text, start, end):
            line = self.text.count("\n", 0, found.start()) + 1
            column = found.start() - self.text.rfind("\n", 0, found.start())
            glued = 0
            for token in self.meaning(found, in_text=start > 0):
                if not isinstance(token, Word):
                    token = Word(token).placed(line, column + glued)
                    glued += bool(found["run"]) and token != GAP
                self.last = token
                yield token

    def meaning(self, found: "re.Match[str]", in_text: bool) -> list[str]:
        token = re.sub(r"(?<=&)\s+|(?<=\\\\)\[.*", "", found[0])
        if self.table and token in ("&", "&&", "\\\\", "\n"):
            return {"\\\\": [";"], "\n": []}.get(token, [","])
        if found["skip"]:
            return []
        if found["short"]:
            return [PROSE + ("so" if token.startswith("i") else token)]
        if found["dot"]:
            return [r"\cdot"]
        if found["one"] or found["mean"]:
            return [r"\mathbf{1}" if found["one"] else r"\mathbb{E}"]
        if found["text"] is not None:
            gap = [GAP] * bool(re.search(r"\s", found["text"]))
            return [*gap, *self.words(*found.span("text")), *gap]
        if found["cases"]:
            return self.environment("begin", "cases")
        if found["environment"]:
            name = self.table if found["environment"] == "array" else ""
            return self.environment(found["edge"], name or found["environment"])
        if found["run"]:
            return self.run(found, in_text)
        if token in ("$$", r"\[", r"\]"):
            self.displayed = not self.displayed
        if token == "\n" and self.displayed:
            following = self.text[found.end() :].partition("\n")[0]
            return [BREAK] * ("=" in following or PROSE in self.last)
        if token == ".T":
            return ["^", r"\top"]
        if not token.isascii() and token not in SPELLINGS:
            return self.beyond_ascii(token, found.start())
        return [SPELLINGS.get(token) or re.sub(r"^\.(?=\d)", "0.", token)]

    def environment(self, edge: str, name: str) -> list[str]:
        if name.endswith(("cases", "matrix")):
            name = "cases" if name.endswith("cases") else "bmatrix"
            self.table = name * (edge == "begin")
            return [f"\\{edge}{{{name}}}"]
        self.displayed = edge == "begin"
        return [BREAK]

    def run(self, found: "re.Match[str]", in_text: bool) -> list[str]:
        """Letters side by side are a word, a command or a product."""
        run, before = found[0], self.text[: found.start()]
        after = self.text[found.end() : found.end() + 6].replace("\\left", "")
        if run in CALLED:
            spaced = run in ("grad", "partial") and re.match(r" [A-Za-z][^a-z]", after)
            if run in ("sum", "prod") and self.last not in (PROSE + "the", PROSE + "a"):
                spaced = re.match(r" (?:\(|\S+[_(\[])", self.text[found.end() :][:12])
            pieces = [run] * bool(spaced or re.match(r"\}?(?:[(\['^]| *_)", after))
        elif "\\" + run in ACCENTS.values():
            over = re.match(r" ?[({\\]| ([^\W\d_]+)", self.text[found.end() :])
            is_over = over and (len(over[1] or "") < 2 or over[1] in GREEK)
            pieces = [run] * bool(is_over)
        elif run in COMMANDS or len(run) == 1:
            pieces = [run]
        elif re.search(r"(_|_\{[^{}]*)\Z", before[-20:]):
            pieces = re.findall("|".join([*sorted(COMMANDS), "."]), run)
        elif in_text or run.lower() in ENGLISH:
            pieces = []
        elif (
            re.fullmatch("(d[A-Za-z]|[A-Z][ijkn])[ijk]{1,2}", run)
            or len(run) == 2
            or (before.endswith("^") and run[0] == "T")
        ):  # dzi, or Wij
            pieces = list(run)
        else:
            pieces = self.product.findall(run)
            in_sentence = self.last.startswith(PROSE) and re.match(
                r" [a-z]|[,:.]", after
            )
            if "".join(pieces) != run or in_sentence:
                pieces = []
        commands = ["\\" * (len(piece) > 1) + piece for piece in pieces]
        word = [GAP] * before.endswith(("  ", "\t")) + [PROSE + run.lower()]
        return [SPELLINGS.get(command, command) for command in commands] or word

    def beyond_ascii(self, character: str, place: int) -> list[str]:
        """σ is \\sigma, and x⁻¹ is x^{-1}."""
        plain = unicodedata.normalize("NFKC", character)
        for mark, small in SCRIPTS.items():
            if character in small:
                before, after = self.text[:place][-1:], self.text[place + 1 : place + 2]
                opening = [] if before and before in small else [mark, "{"]
                closing = [] if after and after in small else ["}"]
                return [*opening, SPELLINGS.get(plain, plain), *closing]
        if character == "½":
            return [r"\frac", "{", "1", "}", "{", "2", "}"]
        letter, *marks = list(unicodedata.normalize("NFD", plain))
        if marks and marks[0] in ACCENTS:
            return [ACCENTS[marks[0]], *self.beyond_ascii(letter, place)]
        name = unicodedata.name(letter, "").lower().split()
        if name[:1] == ["greek"]:
            command = "\\" + (name[-1].title() if "capital" in name else name[-1])
            return [SPELLINGS.get(command, command)]
        return [plain if len(plain) == 1 else character]
