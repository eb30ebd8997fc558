"""Editions of the real book, as sources. Nothing here is run or built."""

import random
import re
import shlex
from functools import cache

import nbformat
import pytest
import yaml

from chapters import CHAPTERS, PAGES, PROJECTS, ROOT, run, source
from form import bold_terms
from gradbook.exercises import catalogue
from gradbook.support import layout
from gradbook.tools.publishing import origin, pages, site, sources
from gradbook.tools.publishing.editions import assembly, choices, plans
from gradbook.tools.publishing.glossary import singular

CELL = "```{code-cell} ipython3\nx = 1\n```\n"
CODE = re.compile(r"^```\{code-cell\}.*?^```$", re.DOTALL | re.MULTILINE)
FORMULA = re.compile(r"^\$\$ \((.+)\)$", re.MULTILINE)
FILES_OF_THE_BOOK = cache(sources.book)  # most of the time that an edition takes
GONE = "“Attention” (not in this edition)"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write an edition's file, and other files beside it."""
    monkeypatch.setattr(sources, "book", FILES_OF_THE_BOOK)

    def edition_file(settings, files=()):
        for name, text in dict(files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, "utf-8")
        (tmp_path / "edition.toml").write_text(settings, "utf-8")
        return tmp_path / "edition.toml"

    return edition_file


def one_part(*names):
    return f"[parts]\nAll = {list(names)}"


def texts(file):
    """The edition's pages by name, in the order of its table of contents."""
    files = assembly.files(choices.read(file, ROOT))
    toc = yaml.safe_load(files["_toc.yml"])
    names = [toc["root"], *(c["file"] for p in toc["parts"] for c in p["chapters"])]
    assert {name for name in files if name.endswith(".md")} == {
        f"{name}.md" for name in names
    }
    return {n.removeprefix("book/"): files[f"{n}.md"].decode() for n in names}


@cache
def defined(text):
    """Read more crudely than the product does, so as to owe nothing to it."""
    labels = re.findall(r"^\((.+)\)=$|^:label: (.+)$", text, re.MULTILINE)
    terms = re.findall(r"^\w.*", text.partition("{glossary}")[2], re.MULTILINE)
    return {
        *(("eq", label) for label in FORMULA.findall(text)),
        *(("ref", "".join(label)) for label in labels),
        *(("term", term.lower()) for term in terms),
    }


@cache
def cited(text):
    roles = re.findall(r"\{(doc|eq|ref|term)\}`(?:[^`]*<)?([^`>]+)>?`", text)
    return {
        *((role, " ".join(label.lower().split())) for role, label in roles),
        *(("doc", name) for name in re.findall(r"\]\(([\w-]+)\.md\)", text)),
        *(("ref", label) for label in re.findall(r"\]\(#([\w-]+)\)", text)),
    }


def broken(edition):
    there = {("doc", name) for name in edition}.union(*map(defined, edition.values()))
    return set().union(*map(cited, edition.values())) - there


def some_editions():
    yield from ([p for p in PAGES[1:] if p != dropped] for dropped in PAGES[1:])
    rng = random.Random(0)
    for size in (1, 1, 2, 3, 5, 8, 13, 21, 27):
        yield rng.sample(CHAPTERS + PROJECTS, size) + PAGES[-6:]


def test_no_choice_of_pages_breaks_a_link_or_changes_code(write):
    for kept in some_editions():
        dropped = [page for page in PAGES[1:] if page not in kept]
        edition = texts(write(f"drop = {dropped}\n{one_part(*kept)}"))
        assert not broken(edition), dropped
        taught = [name for name in kept if name in CHAPTERS + PROJECTS]
        assert [name for name in edition if name in CHAPTERS + PROJECTS] == taught
        for name in ["index", *taught]:  # or its stored run would be of no use
            if edition[name] != source(name):
                assert CODE.findall(edition[name]) == CODE.findall(source(name))
        for name in {"index", "formula-sheet", "optimizer-table"} & edition.keys():
            lines = re.findall(r"^(?:\| )?[^|\n]*not in this", edition[name], re.M)
            assert all("notation" in line for line in lines), dropped
        if "course-plans" in edition:
            assert_homework_is_from(edition["course-plans"], taught)


def assert_homework_is_from(page, chapters):
    for command in re.findall(r"gradbook assign ([^`\n]*)", page.replace("\\\n", "")):
        for name in shlex.split(command)[:-2]:
            exercise = catalogue.built_in().get(name)
            assert (exercise.chapter if exercise else name) in chapters


def test_that_check_sees_a_page_that_is_merely_taken_away():
    whole = {page: source(page) for page in PAGES}
    assert not broken(whole)
    del whole["autodiff"]
    assert {("doc", "autodiff"), ("eq", "two-modes")} <= broken(whole)


def test_with_no_choices_it_is_the_whole_book(write):
    def words(text):
        return re.sub(r'<span data-needs="[^"]*">|</span>', "", text).split()

    edition = texts(write("format = 1"))
    assert list(edition) == PAGES
    changed = [page for page in PAGES if words(edition[page]) != words(source(page))]
    # Their tables' rows follow the order of the pages.
    assert set(changed) <= {"course-plans", "optimizer-table"}
    for page in changed:
        assert sorted(words(edition[page])) == sorted(words(source(page)))


def test_the_book_names_other_chapters_only_by_links():
    for page in PAGES:
        text = " ".join(source(page).split())
        assert not re.search(r"\b(last|next|previous) chapter", text), page
        for needed in re.findall(r'data-needs="([^"]*)"', text):
            assert set(needed.split()) <= set(PAGES)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("In {doc}`attention` we", f"In {GONE} we"),
        ("In [](attention.md) we", f"In {GONE} we"),
        ("Read {doc}`/book/attention`", f"Read {GONE}"),
        ("See {doc}`this\none <attention>`", "See this\none (not in this edition)"),
        ("Do [a GPT](project-gpt.md)", "Do a GPT (not in this edition)"),
        ("So by\n{eq}`attention`, it", f"So by\na formula of {GONE}, it"),
        ("Yes. {eq}`attention` says", f"Yes. A formula of {GONE} says"),
        (
            "It is a mean {eq}`attention`.",
            "It is a mean (a formula of “Attention”, not in this edition).",
        ),
        ("Do {ref}`code-multi-head-output`", f"Do an exercise of {GONE}"),
        (
            "As [the tables](#book-notation) say",
            "As the tables (in “Prerequisites”, not in this edition) say",
        ),
        ("A {term}`Query` or {term}`more <query>`", "A Query or more"),
        (
            "```{note}\nSo\n```\n\nIn {doc}`attention`\n\n```{note}\nSo\n```",
            f"```{{note}}\nSo\n```\n\nIn {GONE}\n\n```{{note}}\nSo\n```",
        ),
        # These stay: what is there, what is misspelt, and code.
        ("{doc}`networks` {eq}`softmax` {term}`softmax`", None),
        ("{doc}`atention` {eq}`atention` {ref}`attention` {term}`querry`", None),
        ("[a](attention.pdf) [b](elsewhere/attention.md)", None),
        ("`` {doc}`attention` `` and `f[0](attention)`", None),
        ("````md\n```\n{doc}`attention`\n````", None),
    ],
)
def test_a_reference_to_what_is_dropped_becomes_words(write, written, shown):
    settings = one_part("a.md", "softmax-regression", "networks")
    page = texts(write(settings, {"a.md": f"# A\n\n{written}"}))["a"]
    assert page == f"# A\n\n{shown or written}\n"


def test_the_words_can_lead_to_the_full_book_even_from_a_caption(write):
    options = "mystnb:\n  figure:\n    caption: See {doc}`project-gpt`.\n"
    text = f"# A\n\nBy {{eq}}`attention`\n\n```{{code-cell}}\n---\n{options}---\n1\n```"
    settings = f'full_book = "https://a.example/b/"\n{one_part("a.md")}'
    page = texts(write(settings, {"a.md": text}))["a"]
    assert "](https://a.example/b/book/attention.html#equation-attention)" in page
    caption = yaml.safe_load(page.split("---")[3])["mystnb"]["figure"]["caption"]
    assert "a small GPT](https://a.example/b/book/project-gpt.html)" in caption


def test_the_book_never_cites_ones_own_label_for_its_own(write):
    own = {"a.md": "# A\n\n$$\n1\n$$ (variance-of-sum)\n\n{eq}`variance-of-sum`"}
    edition = texts(write(one_part("a.md", "networks"), own))
    assert "{eq}`variance-of-sum`" in source("networks")
    citing = [name for name, text in edition.items() if "`variance-of-sum`" in text]
    assert citing == ["a"]


def test_the_glossary_the_sheet_and_the_tables_follow(write):
    kept = ["adaptive-methods", "softmax-regression"]
    own = {"a.md": f"# A\n\nA **kernel**.\n\n{CELL}", "s.md": "# S"}
    edition = texts(write(one_part("s.md", kept[0], "a.md", kept[1]), own))
    taught = {singular(term) for name in kept for term in bold_terms(source(name))}
    entries = re.findall(r"^((?:\w.*\n)+)  ", edition["glossary"], re.MULTILINE)
    names = [set(map(singular, entry.splitlines())) for entry in entries]
    assert all(entry & taught for entry in names) and taught <= set().union(*names)

    def formulas(text):
        return re.findall(r"\{eq\}`(.+?)`", text)

    whole = formulas(source("formula-sheet"))
    expected = [f for n in kept for f in whole if f in FORMULA.findall(source(n))]
    assert formulas(edition["formula-sheet"]) == expected
    assert re.findall("^## (.+)", edition["formula-sheet"], re.MULTILINE) == [
        "Adaptive methods",
        "Linear models",
    ]
    rows = re.compile(r"^\| \{doc\}`(\S+?)[ `]", re.MULTILINE)
    assert rows.findall(edition["index"])[:4] == [kept[0], "a", kept[1], "course-plans"]
    assert "has 2 of the 21 chapters" in edition["index"]
    assert not re.search("GPT|In the projects", edition["index"])
    methods = ["AdaGrad", "RMSProp", "Adam", "AdamW"]
    assert rows.findall(edition["optimizer-table"]) == methods
    assert "curvature" not in edition["optimizer-table"]
    assert "| 2 | {doc}`softmax-regression` | What changes" in edition["course-plans"]


def test_a_reference_page_with_nothing_to_list_is_left_out(write):
    edition = texts(write(one_part("project-cnn")))
    assert list(edition)[1:] == ["project-cnn", "course-plans", "other-names", "api"]


@pytest.mark.parametrize(
    ("settings", "headings"),
    [
        ('drop = ["glossary"]', ["One week", "Six weeks", "Twelve weeks"]),
        ('drop = ["project-gpt"]', ["One week", "Six weeks", "Week by week"]),
        ('drop = ["attention"]', ["One week", "Week by week"]),
        (one_part(*CHAPTERS[1::-1], *CHAPTERS[2:], *PROJECTS), ["Week by week"]),
    ],
)
def test_a_plan_stays_only_if_it_can_be_followed(write, settings, headings):
    page = texts(write(settings))["course-plans"]
    assert re.findall("^## (.+)", page, re.MULTILINE)[2:] == headings


@pytest.mark.parametrize(
    ("settings", "cautions"),
    [
        ("format = 1", []),
        (one_part(*CHAPTERS[:6], "gradient-descent", "autodiff"), []),
        (
            one_part("project-regression", *CHAPTERS[1:3], "prerequisites"),
            [
                "project-regression comes before logistic-regression, "
                "softmax-regression, prerequisites, which it builds on.",
                "logistic-regression comes before prerequisites, which it builds on.",
                "softmax-regression comes before prerequisites, which it builds on.",
            ],
        ),
        (
            'drop = ["autodiff", "project-autodiff"]',
            ["beyond-the-chain builds on autodiff, which is left out."],
        ),
    ],
)
def test_the_instructor_hears_what_comes_too_early(write, command, settings, cautions):
    printed = command("edition", write(settings))
    assert printed.partition("Left out: ")[2].splitlines()[1:] == cautions


def test_every_chapter_and_project_says_what_it_needs(write):
    book = choices.read(write("format = 1"), ROOT).book
    assert sorted(plans.needs(book)) == sorted(CHAPTERS + PROJECTS)


def test_only_chapters_are_numbered(write, command):
    own = {"S y.md": "# S", "a.md": f"# A\n\n{CELL}"}
    file = write(one_part("S y.md", "Networks", "project-cnn", "a.md"), own)
    lines = "All\n      s-y\n   1  networks\n      project-cnn\n   2  a\nReference\n"
    assert command("edition", file).startswith(lines)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('drop = ["atention"]', 'no page "atention". Did you mean attention?'),
        ('drop = "attention"', 'write drop like this: drop = ["autodiff"]'),
        ("# Nothing yet", "it is empty"),
        ("drop = [3]", "must be a list of names"),
        ("drop = [attention]", "line 1"),
        ("drop = [“attention”]", "straight quotes"),
        ('drop = ["index"]', "always first"),
        ('tilte = "A"', "no setting tilte. Did you mean title?"),
        ('title = "<b>A"', "cannot hold <"),
        ("format = 2\nnew = 1", "needs a later gradbook"),
        ('full_book = "javascript:go()"', "write full_book like this"),
        ('[parts]\nA = "networks"', '"A" must be a list'),
        ('[parts]\nA = ["networks"]\ndrop = ["api"]', "drop above [parts]"),
        ('[parts]\nA = ["networks"]\nB = ["networks"]', "networks is listed twice"),
        (f'drop = ["networks"]\n{one_part("networks")}', "both dropped and listed"),
        (one_part(), "no chapter"),
        (one_part("syllabus"), "ends in .md"),
        (one_part("networks.md"), "named without .md"),
        (one_part("attention.md"), "the book has a page called attention"),
        (one_part("index.md"), 'write front = "index.md"'),
        (f'front = "a.md"\n{one_part("a.md")}', "in a part too"),
        (one_part("a.md", "b/A.md"), "has that name"),
        (one_part("untitled.md"), "needs a title"),
        (one_part("empty.ipynb"), "empty.ipynb cannot be read"),
        (one_part("label.md", "attention"), "rename the label attention"),
        (one_part("a.md", "b/other.md"), "different file of that name"),
        (one_part("b/c/far.md"), "move that into its folder"),
    ],
)
def test_a_mistake_in_the_file_is_named(write, command, settings, cause):
    own = dict.fromkeys(["a.md", "b/A.md", "b/other.md"], "# A\n\n![A](i.svg)")
    own |= dict.fromkeys(["attention.md", "index.md"], "# A")
    own |= {"i.svg": "1", "b/i.svg": "2", "b/c/far.md": "# A\n\n![A](../../i.svg)"}
    own |= {"untitled.md": "```\n# A comment\n```", "empty.ipynb": "{}"}
    own |= {"label.md": "# A\n\n$$\n1\n$$ (attention)"}
    assert cause in command("edition", write(settings, own), status=1)


def test_files_as_windows_saves_them_give_the_same_edition(write, command, tmp_path):
    file = write(one_part("a.md", "networks"), {"a.md": f"# A\n\n{CELL}"})
    clean = texts(file)
    for path in file, tmp_path / "a.md":
        path.write_text(path.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    assert texts(file) == clean
    for path in tmp_path / "a.md", file:
        path.write_text(path.read_text("utf-8-sig"), "utf-16")
        assert re.search(f"{path.name}.* in UTF-8", command("edition", file, status=1))


def test_a_notebook_is_a_page_that_runs_in_the_books_kernel(write):
    cells = [nbformat.v4.new_markdown_cell("# A"), nbformat.v4.new_code_cell("x = 1")]
    kernel = {"name": "my-conda", "display_name": "Mine", "language": "python"}
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    page = texts(write(one_part("a.ipynb"), {"a.ipynb": nbformat.writes(notebook)}))[
        "a"
    ]
    assert CELL in page and "name: python3" in page and "my-conda" not in page


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("# A\n## B\n", "# A\n## B\n"),
        ("## A\n### B\n", "# A\n### B\n"),
        ("# A\n# B\n## C\n```\n# D\n```\n", "# A\n## B\n### C\n```\n# D\n```\n"),
        ("---\n# A comment\n---\n# A\n", "---\n# A comment\n---\n# A\n"),
    ],
)
def test_a_page_has_one_title(write, written, shown):
    assert texts(write(one_part("a.md"), {"a.md": written}))["a"] == shown


def test_a_change_to_a_chapters_data_changes_its_code(write):
    def code(data):
        own = {"a.md": "# A\n\n```{code-cell}\nopen('d.csv')\n```", "d.csv": data}
        return CODE.findall(texts(write(one_part("a.md"), own))["a"])

    assert code("1") == code("1") != code("2")


def test_a_solution_that_cannot_be_left_out_is_refused():
    with pytest.raises(ValueError, match="mine has a solution"):
        pages.without_solutions(":::{solution} sum\n2\n:::\n", "mine")


def test_an_installed_package_builds_in_the_cache(write, tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "CARRIED_BOOK", ROOT)
    monkeypatch.setattr(site.pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setattr(sources, "library", lambda package: [])

    def project_with(text):
        file = write(one_part("networks", "a.md"), {"a.md": text})
        return site.project_folder(edition=choices.read(file, ROOT))

    project = project_with("# A")
    assert project.is_relative_to(tmp_path / "cache")
    config = yaml.safe_load((project / "_config.yml").read_text("utf-8"))
    assert config["execute"]["cache"] == str(site.project_folder() / site.RUNS)
    assert (project / "book/networks.md").exists()  # the standard one has left it alone
    assert not (project / "book/attention.md").exists()

    # Other pages may cite a label, so they are written again when one comes or goes.
    (project / site.BUILT).mkdir()
    assert (project_with("# A\n\nMore.") / site.BUILT).exists()
    assert not (project_with("(a-label)=\n# A") / site.BUILT).exists()


def test_the_buttons_serve_the_edition_that_was_pushed(write, monkeypatch, program):
    file = write("format = 1")
    monkeypatch.setattr(layout, "book_root", lambda: file.parent)

    def git(words):
        user = ["-c", "user.name=t", "-c", "user.email=t@t"]
        assert not run(
            program("git"), *user, *words.split(), cwd=file.parent
        ).returncode

    for words in "init", "add .", "commit --no-gpg-sign -m mine":
        git(words)
    assert origin.pushed_edition() is None
    git("update-ref refs/remotes/origin/main HEAD")
    assert origin.pushed_edition() == file


def test_the_manuals_examples_are_editions(write):
    manual = (ROOT / "docs/editions.md").read_text("utf-8")
    page = re.search(r"````markdown\n(.*?)````", manual, re.DOTALL)[1]
    own = {"perceptron.md": page, "syllabus.md": "# Syllabus"}
    short, long = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    assert len(texts(write(short))) == len(PAGES) - 2
    edition = texts(write(long, own))
    assert "{eq}`logistic-gradient`" in edition["perceptron"] and not broken(edition)
