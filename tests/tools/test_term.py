"""The term of docs/teaching.md, command by command, from an installed wheel."""

import csv
import json
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

import matplotlib
import pytest
from bs4 import BeautifulSoup

from browsers import *  # noqa: F403
from chapters import ROOT, replace_once
from homework import write_zip
from installing import *  # noqa: F403
from installing import Installation, build_wheel, succeed
from writing import answered, as_file, marking, press

PAGE = (ROOT / "docs/teaching.md").read_text("utf-8")
FONT_CACHE = matplotlib.get_cachedir()  # a new one takes seconds to fill
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

MARKUP = '=1+1;@SUM(A1) <img src=x onerror=alert(1)> &lt; "é" $x^2$'  # fit for a file
WORSE = MARKUP + r" </pre><script>alert(2)</script> $\href{javascript:alert(3)}{y}$"
PAPER_ID = f"{249:032}"  # puts students 2 and 4, and no others, in share 2/6
PLANTED = "img[src=x], [onerror], [href^=javascript], body script"
NAMES = {k: f"Student {k:04}" for k in range(1, 8)} | {4: MARKUP, 5: "学生 B"}

# Model-written answers. The instructor's first solution has the fault of ABSOLUTE.
SQUARED = "def brier_score(z, y):\n    return np.mean((gb.sigmoid(z) - y) ** 2)"
ABSOLUTE = "def brier_score(z, y):\n    return np.mean(abs(gb.sigmoid(z) - y))"
RAISES = f"def brier_score(z, y):\n    raise ValueError(r'''{WORSE}''')"
LOSS_ONLY = """def least_squares(W, X, y):
    S = X @ W.T
    S[range(len(y)), y] -= 1
    return {"loss": (S * S).sum() / len(y) / 2, "gradient": None}"""
# Each written answer, and its marker's keys. The rubric's items earn 1, 1, 1 and -0.5.
KEYS = {"All three.": "123", "Only infinity.": "1", "Now with 20.": "12"}
KEYS |= {"No formula.": "12", "I clip it.": "124", "By email.": "f", MARKUP: "2"}


@pytest.fixture(scope="module")
def address():
    return "http://127.0.0.1:"


class Term:
    """Runs the page's commands in its order, and none but those."""

    def __init__(self):
        blocks = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.S))
        self.lines = blocks.replace("\\\n", "").splitlines()

    def next(self, name):
        line = self.lines.pop(0)
        assert line.split()[:2] == ["gradbook", name]
        return line

    def run(self, *names):
        return "".join(succeed("sh", "-c", self.next(name)) for name in names)

    @contextmanager
    def mark(self, visit, folder):
        line = f"exec {self.next('mark')} --no-browser --port 0"
        with marking(["sh", "-c", line], cwd=folder) as session:
            yield visit(session.url)


def mark_all(page):
    """Give each answer that needs a mark its keys, and return which those were."""
    done = []
    press(page)
    while len({*re.findall(r"\d+", page.inner_text("#counts"))[:2]}) == 2:
        shown = page.text_content("#source")
        [words] = [words for words in KEYS if words in shown]
        if words == MARKUP:
            page.wait_for_selector("#answer svg")
            assert "<script>alert(2)</script>" in page.inner_text("#answer")
            page.fill("#comment", WORSE)
            press(page, "Escape")
        press(page, *KEYS[words], "Enter")
        assert not page.locator(PLANTED).count() and words not in done
        done.append(words)
    return done


def hand_in(number, *code, words, late=False, file="hw1.ipynb"):
    """A file of Canvas's download."""
    cells = answered(Path("hw1"), {"why-logits": words})
    cells += [{"cell_type": "code", "source": source} for source in code]
    name = re.sub(r"\W", "", NAMES[number].lower()) + "_LATE" * late
    return {f"{name}_{1000 + number}_{number + 90 * late}_{file}": as_file(cells)}


def solution(folder, name):
    cells = json.loads(Path(f"{folder}/solution/{folder}.ipynb").read_bytes())["cells"]
    sources = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    return [source for source in sources if f"def {name}(" in source][-1]


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def upload(results="results", column=3):
    """Play Canvas, and return the marks that it then has. Nothing else may differ."""
    before, after = rows("gradebook.csv"), rows(f"{results}/upload.csv")
    marks = {int(r[1]) - 1000: float(r[column]) for r in after[2:] if r[column]}
    for row in before[2:] + after[2:]:
        del row[column]
    assert after == before
    shutil.copy(f"{results}/upload.csv", "gradebook.csv")
    return marks


def returned():
    """What each student would see on opening their feedback in Jupyter."""
    with ZipFile("results/feedback.zip") as archive:
        files = {name: json.loads(archive.read(name)) for name in archive.namelist()}
    pages = {}
    for name, notebook in files.items():
        [cell] = notebook["cells"]
        number = re.fullmatch(r"[a-z0-9-]+_100(\d)_\d+_feedback\.ipynb", name)[1]
        page = BeautifulSoup(
            "".join(cell["outputs"][0]["data"]["text/html"]), "html.parser"
        )
        assert not page.select(PLANTED)
        pages[int(number)] = page.get_text()
    return pages


def before_the_first_week(term):
    edition = re.search(r"```toml\n(.*?)```", PAGE, re.S)[1]
    Path("edition.toml").write_text(edition)
    Path("syllabus.md").write_text("# Syllabus\n\nWe start at {doc}`prerequisites`.\n")
    assert "3  softmax-regression" in term.run("edition")
    # Running chapters takes minutes, and tests/book does it.
    syllabus_only = edition[: edition.index('"Linear models"')]
    Path("edition.toml").write_text(f'drop = ["api"]\n{syllabus_only}')
    term.run("build")
    assert "not in this edition" in Path("site/book/syllabus.html").read_text("utf-8")

    for name in ("my_exercises.py", "my_questions.toml"):
        shutil.copy(ROOT / "docs" / name, name)
    replace_once(Path("my_exercises.py"), "gap**2", "abs(gap)")
    export = [["Student", "ID", "Section", "Homework 1 (11)", "Midterm (12)"]]
    export += [["    Points Possible", "", "", "80.00", "30.00"]]
    export += [[name, 1000 + k, "A", "", ""] for k, name in NAMES.items()]
    with Path("gradebook.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(export)


def first_homework(term, visit):
    """Student 6 hands in nothing, 5 is late, 2 tries again, and 7's is cut short."""
    term.run("exercises", "problems", "assign", "sample-class", "grade")
    assert len(rows("trial/grades.csv")) == 1 + 8
    paper = Path("hw1/private/written.toml")
    replace_once(paper, re.search(r'id = "(\w+)"', paper.read_text())[1], PAPER_ID)
    paste = solution("hw1", "train_logistic_regression")
    noted = paste.replace("    for ", f"    # {WORSE}\n    for ")
    files = hand_in(1, paste, SQUARED, words="All three.")
    files |= hand_in(2, ABSOLUTE, words="Only infinity.")
    files |= hand_in(3, SQUARED, words="No formula.")
    files |= hand_in(4, noted, RAISES, words=WORSE, file=f"{MARKUP}.ipynb")
    [(name, whole)] = hand_in(7, paste, ABSOLUTE, words="By email.").items()
    write_zip("submissions.zip", files | {name: whole[:500]})
    assert "0 graded, 1 to review, 4 not final" in term.run("grade")

    laptop = shutil.copytree("results/written", Path("../laptop/written")).parent
    with term.mark(visit, laptop) as page:
        assert sorted(mark_all(page)) == [MARKUP, "Only infinity."]
    shutil.copy(*laptop.glob("written/marks/*"), ".")
    assert "2 of 5 marked" in term.run("merge")

    late = hand_in(2, ABSOLUTE, words="Now with 20.", late=True)
    write_zip("late.zip", late | hand_in(5, SQUARED, words="I clip it.", late=True))
    Path("hw1.ipynb").write_text(whole)
    said = term.run("grade", "grade")
    assert "which scored 3." in said  # 2 for code, and 1 from the marker
    assert "why-logits changed after it was marked" in said
    with term.mark(visit, ".") as page:
        assert len(mark_all(page)) == 5


def assert_text_stays_text(visit):
    def shown(path):
        page = visit(path.resolve().as_uri())
        assert not page.locator(PLANTED).count()
        return page.text_content("body")

    report = shown(Path("results/report.html"))
    assert "% of the solution's code" in report
    assert f"# {WORSE}" in report and f"{MARKUP}.ipynb" in report
    [page] = Path("results/feedback").glob("*1004*")
    # Two pieces of code, an error and the written answer. The comment's TeX is typeset
    # on the page, and stays as it was typed in the notebook that goes back.
    assert shown(page).count(WORSE) == 4 and returned()[4].count(WORSE) == 5
    for path in ["midterm-results/report.html", "quiz1/papers.html", "quiz1/key.html"]:
        assert MARKUP in shown(Path(path))
    for path in Path().glob("*results/feedback/*.html"):
        assert not BeautifulSoup(path.read_bytes(), "html.parser").select(PLANTED)
    for folder in ("results", "midterm-results"):
        cells = [cell for row in rows(f"{folder}/grades.csv") for cell in row]
        assert any("<img src=x" in cell for cell in cells)
        assert not [cell for cell in cells if re.search(r"(^|;)\s*[-=+@]", cell)]


def test_a_term(sources, tmp_path, monkeypatch, program, visit):
    program("bwrap")
    installed = Installation(tmp_path / "env", build_wheel(sources, "--wheel"))
    installed.borrow(lambda name: "jupyter_book" in name)
    shutil.rmtree(sources)
    (tmp_path / "course").mkdir()
    monkeypatch.chdir(tmp_path / "course")
    monkeypatch.setenv("PATH", str(installed.command.parent), prepend=os.pathsep)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("MPLCONFIGDIR", FONT_CACHE)
    where = succeed("python", "-c", "import gradbook; print(gradbook.__file__)")
    assert where.startswith(str(installed.packages))
    term = Term()
    before_the_first_week(term)
    for name, value in ASCII_LOCALE.items():
        monkeypatch.setenv(name, value)
    first_homework(term, visit)

    # Training (3), the Brier score (2) and the written answer (3). Canvas has 80.
    points = {1: 3 + 0 + 3, 2: 0 + 2 + 2, 3: 0 + 0 + 2, 4: 3 + 0 + 1}
    points |= {5: 0 + 0 + 1.5, 7: 3 + 2 + 3}
    term.run("fill", "feedback")
    assert upload() == {k: 10 * p for k, p in points.items()}
    pages = returned()
    assert pages.keys() == points.keys() and "flagged this submission" in pages[5]
    assert all(f"{p:g} out of 8" in pages[k] for k, p in points.items())
    assert "its code had scored 2" in pages[2]

    term.run("override", "fill", "feedback")
    assert upload()[3] == 25 and [*returned()] == [3]

    replace_once(Path("my_exercises.py"), "abs(gap)", "gap**2")
    said = term.run("regrade", "fill", "feedback")
    assert re.findall(r"Changed: .*\(canvas 100(\d)\)", said) == ["1", "3", "5"]
    upload()
    assert "Your formula is safe too." in returned()[3]
    assert "did not square the gap" in returned()[2]

    term.run("quiz", "assign")
    right = solution("midterm", "least_squares")
    exam = {NAMES[1]: LOSS_ONLY, NAMES[2]: "", NAMES[4]: right, NAMES[5]: right}
    cells = json.loads(Path("midterm/student/midterm.ipynb").read_bytes())["cells"]
    assert not [cell for cell in cells if "".join(cell["source"]).startswith("check(")]
    files = {
        f"{name}.ipynb": as_file([*cells, {"cell_type": "code", "source": code}])
        for name, code in exam.items()
    }
    write_zip("midterm.zip", files)
    term.run("grade", "fill")
    upload("midterm-results", column=4)

    final = [
        [cell and float(cell) for cell in r[3:]] for r in rows("gradebook.csv")[2:]
    ]
    assert final == [
        [80, 10],
        [40, 0],
        [45, ""],
        [40, 30],
        [35, 30],
        ["", ""],
        [80, ""],
    ]
    assert term.lines == []
    assert_text_stays_text(visit)
