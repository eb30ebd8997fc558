"""Rewrite the syntax of Python 3.12 to 3.14 as that of 3.11, so that a student's code
means the same whichever Python marks it. Template strings have no older form."""

import re

OPENING = r"(?P<prefix>(?i:rf|fr|rb|br|[rbuf]|))(?P<quote>'''|\"\"\"|'|\")"
TOKEN = re.compile(rf"{OPENING}|(?P<gap>#.*|\\\n|[ \t]+)|\w+|!=|.|\n|\Z")
TYPE_PARAMETERS = r"\[(?:[^][]|\[[^][]*\])*\]"
STATEMENTS = {
    rf"^([ \t]*(?:async |)(?:def|class) +\w+) *{TYPE_PARAMETERS}": r"\1",
    rf"^([ \t]*)type +(\w+) *(?:{TYPE_PARAMETERS} *)?=": r"\1\2 = lambda:",
    r"^([ \t]*except\*? +)([\w.]+(?:, *[\w.]+)+) *:": r"\1(\2):",
}


def in_older_syntax(source: str) -> str:
    """Raises SyntaxError if a string is left open."""
    source, _ = _Scanner(source).code(until=())
    for newer, older in STATEMENTS.items():
        source = re.sub(newer, older, source, flags=re.MULTILINE)
    return source


class _Scanner:
    """Copies code, less its f-strings, whose ends an older `tokenize` cannot find."""

    def __init__(self, source: str) -> None:
        self.source, self.at = source, 0

    def take(self, pattern: str | re.Pattern[str]) -> re.Match[str]:
        if not (match := re.compile(pattern).match(self.source, self.at)):
            raise SyntaxError("a string is left open")
        self.at = match.end()
        return match

    def code(self, until: tuple[str, ...]) -> tuple[str, str]:
        """The code up to one of `until` outside all brackets, and which one it was."""
        parts: list[str] = []
        depth, string_at = 0, None
        while text := (token := self.take(TOKEN))[0]:
            if depth == 0 and text in until:
                break
            depth += (text in "([{") - (text in ")]}")
            if quote := token["quote"]:
                if "f" in token["prefix"].lower():
                    text = self.f_string(re.sub("[fF]", "", token["prefix"]), quote)
                else:
                    text += self.take(rf"(?s)(?:\\.|[^\\])*?{quote}")[0]
                if string_at is not None:  # strings side by side are one string
                    text = f"({parts[string_at]} + {text})"
                    del parts[string_at:]
                string_at = len(parts)
            elif not (token["gap"] or (text == "\n" and (depth or until))):
                string_at = None
            parts.append(text)
        return "".join(parts), text

    def f_string(self, prefix: str, quote: str) -> str:
        """f"{x!r:>{w}}" as "{!r:>{}}".format((x), (w)), in which any code may stand."""
        template, arguments, open_fields = "", list[str](), 0
        named = "" if prefix else r"\\N\{[^}]*\}|"
        while True:
            doubled = "" if open_fields else r"\{\{|"
            text = self.take(rf"(?s){quote}|{doubled}{named}\\[^{{}}]|.")[0]
            if text == quote:
                return (
                    f"{prefix}{quote}{template}{quote}.format({', '.join(arguments)})"
                )
            if text == "{":
                code, end = self.code(until=("!", ":", "}"))
                if code.rstrip().endswith("="):  # f"{x = }" shows its own code first
                    arguments.append(repr(code))
                    code, text = code.rstrip()[:-1], "{}{" + "!r" * (end == "}")
                arguments.append(f"({code})")
                text += end
                open_fields += end != "}"
            elif text == "}" and open_fields:
                open_fields -= 1
            template += text
