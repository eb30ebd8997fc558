"""The editors and the check in the page, on a book of two tiny chapters."""

import base64
import csv
import re
import shutil
import sys
import time
import zlib
from contextlib import contextmanager

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

import firefox
from chapters import HEADER, ROOT, copy_project, run
from gradbook.exercises import catalogue
from gradbook.exercises.self_check import try_answer
from gradbook.exercises.sheets import public_sheet
from gradbook.tools.publishing import articles, pages, practice
from gradbook.tools.publishing.server import serving
from gradbook.tools.wasm import runtime
from inspection import FOUR_VIEWS, PHONE, inspect

FIRST, SECOND = "logistic-regression", "softmax-regression"
PAGE = f"book/{FIRST}.html"
PRIVATE = ROOT / "docs/my_exercises.py"
NAME = "after_evidence"
HEAD = f"def {NAME}(p, factor):\n    "
RIGHT = HEAD + "return factor * p / (1 - p + factor * p)"
WRONG = HEAD + "return factor * p"
BRIER = "def brier_score(z, y):\n    return np.mean((gb.sigmoid(z) - y) ** 2)"
DERIVATION = f'''
from gradbook.exercises.derivations.authoring import derivation

@derivation(
    chapter="{FIRST}",
    title="A slope",
    statement="Differentiate.",
    symbols={{"z": ("real", "a score")}},
    definitions={{"f = z e^z": "a function"}},
    find=r"\\frac{{\\partial f}}{{\\partial z}}",
    using=["z"],
)
def slope():
    return r"""\\partial f / \\partial z
    = e^z + z \\partial e^z / \\partial z = (z + 1) \\exp(z)"""
'''
STEPS = r'''
\frac{\partial f}{\partial z}
= e^z + z \frac{\partial e^z}{\partial z}  % by the """product""" rule
= (1 + z) e^z'''
PATIENCE = 90_000  # milliseconds, for Python to start on a busy machine


def private(folder):
    (folder / "derivation.py").write_text(DERIVATION)
    return ["--exercises", PRIVATE, "--exercises", folder / "derivation.py"]


@pytest.fixture(scope="module")
def pyodide():
    if runtime.missing():
        pytest.skip("needs Pyodide: python -m gradbook.tools.wasm.runtime")


@pytest.fixture(scope="module")
def site(tmp_path_factory, pyodide):
    """An edition with private exercises and no solutions, in a folder of its host."""
    project = tmp_path_factory.mktemp("practice")
    (project / "book").mkdir()
    copy_project(project, "lib", "book/_static", "_config.yml")
    toc = "format: jb-book\nroot: book/index\nchapters:\n"
    for chapter in (FIRST, SECOND):
        toc += f"- file: book/{chapter}\n"
        text = f"{HEADER}\n# {chapter}\n\n## Exercises\n\n{pages.PLACEHOLDER}\n"
        (project / f"book/{chapter}.md").write_text(text)
    (project / "_toc.yml").write_text(toc)
    (project / "book/index.md").write_text("# Front\n")
    out = project / "host/my course"
    command = [sys.executable, "-m", "gradbook", "build", "--repo", "none"]
    command += ["--no-solutions", "--out", out, *private(project)]
    result = run(*command, cwd=project, PYTHONPATH=project / "lib")
    assert result.returncode == 0, result.stdout
    return out


@pytest.fixture(scope="module")
def address(site):
    with serving(site.parent) as host:
        yield host + "my%20course/"


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@contextmanager
def session(browser, address, **options):
    """It fails on closing if a page raised, or asked for anything outside the site."""
    with browser.new_context(**options) as context:
        troubles = []

        def refuse(route):
            troubles.append(route.request.url)
            route.abort()

        context.route(lambda url: not url.startswith(address), refuse)
        context.on("weberror", lambda error: troubles.append(str(error.error)))
        yield context
        assert not troubles


@pytest.fixture
def context(browser, address):
    with session(browser, address) as context:
        yield context


@pytest.fixture
def visit(context, address):
    """Open a page on which Python never starts, which saves seconds."""
    context.route("**/*.checker.json", lambda route: route.abort())

    def visit(math=False):
        if not math:
            context.route("**/mathjax/startup.js", lambda route: route.fulfill(body=""))
        return opened(context, address + PAGE)

    return visit


@pytest.fixture(scope="module")
def warm(browser, address):
    """One page, with one Python, for the tests that need verdicts."""
    with session(browser, address) as context:
        yield opened(context, address + PAGE)


def opened(context, address):
    page = context.new_page()
    page.goto(address)
    return page


def box(page, name=NAME):
    return page.locator(f".practice[data-name={name}]")


def editor(page, name=NAME):
    return box(page, name).locator("textarea")


def check(page, code, name=NAME):
    """The status of the verdict on this code, and all that is shown with it."""
    editor(page, name).fill(code)
    box(page, name).get_by_role("button", name="Check").click()
    verdict = box(page, name).locator(".practice-verdict")
    expect(verdict).not_to_have_attribute("data-status", "waiting", timeout=PATIENCE)
    return verdict.get_attribute("data-status"), verdict.inner_text()


def downloaded(page, folder):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download my answers").last.click()
    download.value.save_as(folder / "s1.ipynb")
    return folder / "s1.ipynb"


def test_python_is_fetched_only_at_first_use_and_a_failure_can_be_retried(
    context, address
):
    asked = []
    context.on("request", lambda request: asked.append(request.url))
    page = opened(context, address + PAGE)
    editor(page).focus()
    page.wait_for_load_state("networkidle")
    assert not re.search("pyodide|checker|worker|notebook.json", str(asked))
    context.route("**/*.whl", lambda route: route.fulfill(status=503))
    status, text = check(page, RIGHT)
    assert status == "not checked" and "503" in text
    context.unroute("**/*.whl")
    assert check(page, RIGHT)[0] == "right"


def test_a_mistake_is_named_and_announced(warm):
    status, text = check(warm, WRONG)
    assert status == "wrong" and "expected:" in text
    expect(box(warm).get_by_role("status")).to_contain_text("Multiply the odds")
    editor(warm).press("x")
    expect(box(warm)).to_contain_text("changed your answer since")
    assert check(warm, BRIER, "brier_score")[0] == "right"


@pytest.mark.parametrize(
    ("code", "words", "line"),
    [
        (HEAD + "return (", "Line 2 is not valid Python", "2"),
        (HEAD + "q = p\n    return r", "NameError", "3"),
        (RIGHT + "\nexit()", "Line 3 raised SystemExit", "3"),
        (RIGHT + "\n\nimport scipy", "No module named 'scipy'", "4"),
        ("def other(p): pass", f"Nothing here defines {NAME}", None),
        ("", f"Nothing here defines {NAME}", None),
    ],
)
def test_code_that_does_not_run_is_explained(warm, code, words, line):
    assert check(warm, RIGHT)[0] == "right"  # and it must not linger
    status, text = check(warm, code)
    assert status == "wrong" and words in text
    marked = box(warm).locator(".practice-failing").all_inner_texts()
    assert marked == ([line] if line else [])
    expect(box(warm)).not_to_contain_text("✓")


def test_a_chapters_imports_and_a_check_may_be_copied_in(warm):
    imports = re.search(r"import numpy.*check\n", pages.INTRODUCTION, re.DOTALL)[0]
    assert check(warm, f"{imports}{RIGHT}\n\ncheck({NAME})")[0] == "right"


def test_what_a_student_writes_stays_text(warm):
    markup = "<img src=x onerror=alert(1)></textarea>"
    _, text = check(warm, f"{HEAD}raise ValueError('`{markup}`')\nprint('{markup}')")
    assert text.count(markup) >= 2
    expect(box(warm).locator("img")).to_have_count(0)


def test_a_derivation_is_typeset_and_its_failing_line_is_marked(warm):
    rows = box(warm, "slope").locator(".practice-preview > div")
    assert check(warm, STEPS, "slope")[0] == "right"
    editor(warm, "slope").fill(STEPS.replace("(1 + z) e^z", "z/2 e^-z"))
    expect(rows.last.locator("msup")).to_have_text("e−z")  # as the checker reads it
    assert "Line 4 does not follow" in check(warm, STEPS + " + 1", "slope")[1]
    expect(rows).to_have_count(3)
    expect(rows.last).to_have_class("practice-failing")
    expect(
        box(warm, "slope").locator(".practice-numbers .practice-failing")
    ).to_have_text("4")


def test_typed_tex_cannot_reach_the_page(visit):
    page = visit(math=True)
    lines = [
        r"\href{javascript:alert(1)}{x} \require{html} \style{position:fixed}{x}",
        r'\mmlToken{mi}[href="javascript:alert(1)" style="position:fixed"]{x}',
        r"\def\sigma{hacked} \DeclareMathOperator{\log}{hacked} \text{<img src=x>}",
        r"\frac{1}{",
        r"$\log \sigma$",
    ]
    editor(page, "slope").fill("\n".join(lines))
    shown = box(page, "slope").locator(".practice-preview")
    expect(shown.locator("mjx-container")).to_have_count(len(lines))
    expect(shown.locator("a, img, [href], [style*=fixed]")).to_have_count(0)
    assert "hacked" not in page.evaluate(r"MathJax.tex2mml('\\log \\sigma')")


def test_an_endless_loop_is_stopped_and_the_next_check_works(warm):
    loop = "while True:\n        try: sum(range(10**9))\n        except: pass"
    status, text = check(warm, HEAD + loop)
    assert status == "stopped" and "endless loop" in text
    assert check(warm, RIGHT)[0] == "right"


def test_a_part_sees_the_earlier_parts_and_can_be_stopped(context, address):
    page = opened(context, address + "book/clothes.html")
    loss, optimizer, trainer = catalogue.private([PRIVATE])[-1].project.parts
    status, text = check(page, trainer.source(), trainer.name)
    assert status != "right" and loss.name in text
    assert check(page, loss.source(loss.mistakes[0].function), loss.name)[0] == (
        "partly right"
    )
    editor(page, loss.name).fill(loss.source())
    editor(page, optimizer.name).fill("class Coasting(:")
    assert "Coasting did not run" in check(page, trainer.source(), trainer.name)[1]
    editor(page, optimizer.name).fill(optimizer.source())
    assert check(page, trainer.source(), trainer.name)[0] == "right"
    last = box(page, trainer.name)
    expect(last).to_contain_text(practice.FINALE)
    editor(page, trainer.name).fill("while True: pass")
    editor(page, trainer.name).press("Control+Enter")
    last.get_by_role("button", name="Stop").press("Enter")
    expect(last.get_by_role("status")).to_contain_text("You stopped it")
    expect(last.get_by_role("button", name="Check")).to_be_focused()


def test_work_and_progress_last_and_follow_the_text(warm, address):
    warm.evaluate("localStorage.clear()")
    check(warm, BRIER + " + 1", "brier_score")
    check(warm, RIGHT)
    later = opened(warm.context, address + PAGE)
    expect(editor(later)).to_have_value(RIGHT)
    expect(box(later)).to_contain_text("✓ Right")
    here = later.locator(".practice[data-name]").count()
    expect(later.get_by_text(f"This page: 1 of {here} right")).to_have_count(2)
    later.goto(f"{address}book/{SECOND}.html")
    expect(later.get_by_text("This page: 0 of").first).to_be_visible()
    book = here + later.locator(".practice[data-name]").count() + 3  # and a project
    expect(later.get_by_text(f"The book: 1 of {book} right")).to_have_count(2)
    later.goto(address + "book/index.html")
    menu = later.locator(".bd-docs-nav")
    expect(menu).to_contain_text(f"{FIRST} 1/{here} right")
    editor(warm).fill(WRONG)
    expect(menu).not_to_contain_text("right")
    later.close()


def test_the_keys_indent_and_never_trap(visit):
    page = visit()
    area, keys = editor(page), page.keyboard
    stub = area.input_value()
    box(page).get_by_role("button", name="Check").focus()
    keys.press("Shift+Tab")
    expect(area).to_be_focused()
    keys.press("Tab")  # passing through
    expect(area).not_to_be_focused()
    expect(area).to_have_value(stub)

    area.fill("")
    keys.type("if a:  # why\nif b:\nx\n")
    keys.press("Backspace")
    keys.type("y")
    expect(area).to_have_value("if a:  # why\n    if b:\n        x\n    y")
    keys.press("Shift+Tab")
    keys.press("Tab")
    expect(area).to_have_value("if a:  # why\n    if b:\n        x\ny   ")
    keys.press("Control+a")
    keys.press("Tab")
    indented = "    if a:  # why\n        if b:\n            x\n    y   "
    expect(area).to_have_value(indented)
    keys.press("Shift+Tab")
    keys.press("Control+z")
    expect(area).to_have_value(indented)
    keys.press("Control+Enter")
    expect(box(page).get_by_role("status")).to_contain_text("Python did not start")
    keys.press("Escape")
    keys.press("Tab")
    expect(box(page).get_by_role("button", name="Check")).to_be_focused()
    expect(area).to_have_value(indented)


def test_starting_again_asks_first_and_can_be_undone(visit):
    page = visit()
    stub, again = editor(page).input_value(), box(page).get_by_text("Start again")
    editor(page).fill(RIGHT)
    again.click()  # and the question is dismissed
    expect(editor(page)).to_have_value(RIGHT)
    page.on("dialog", lambda dialog: dialog.accept())
    again.click()
    expect(editor(page)).to_have_value(stub)
    page.keyboard.press("Control+z")
    page.reload()
    expect(editor(page)).to_have_value(RIGHT)


def test_two_tabs_keep_each_others_work(visit):
    one, two = visit(), visit()
    editor(one).fill(RIGHT)
    editor(two, "brier_score").fill(BRIER)
    expect(editor(two)).to_have_value(RIGHT)
    expect(editor(one, "brier_score")).to_have_value(BRIER)


@pytest.mark.parametrize(("choice", "kept"), [("Keep this", "ours"), ("Use", "theirs")])
def test_a_change_that_a_tab_missed_is_not_overwritten(visit, choice, kept):
    page = visit()
    editor(page).fill("first")
    # A tab gets no event for its own change, just as if it had slept through another's.
    [key] = [k for k in page.evaluate("Object.keys(localStorage)") if NAME in k]
    page.evaluate("key => localStorage.setItem(key, 'theirs')", key)
    editor(page).fill("ours")
    expect(box(page).get_by_role("alert")).to_contain_text("another tab")
    expect(editor(visit())).to_have_value("theirs")
    box(page).get_by_role("button", name=choice).click()
    expect(box(page).get_by_role("alert")).to_be_empty()
    expect(editor(page)).to_have_value(kept)
    expect(editor(visit())).to_have_value(kept)


FILL_STORAGE = """
for (let size = 1 << 23, k = 0; size; size >>= 1)
  try { for (;;) localStorage.setItem(k++, "x".repeat(size)); } catch {}
"""
REFUSE_STORAGE = """
for (const name of ["getItem", "setItem"]) {
  const real = Storage.prototype[name];
  Storage.prototype[name] = function (key, value) {
    if (key.startsWith("gradbook")) throw new DOMException("refused", "SecurityError");
    return real.call(this, key, value);
  };
}
"""


@pytest.mark.parametrize("how", ["full", "refused"])
def test_work_that_cannot_be_saved_is_not_lost_in_silence(
    context, visit, tmp_path, how
):
    if how == "refused":
        context.add_init_script(REFUSE_STORAGE)
    page = visit()
    if how == "full":
        page.evaluate(FILL_STORAGE)
    editor(page).click()
    editor(page).fill(RIGHT)
    expect(box(page).get_by_role("alert")).to_contain_text("Not saved")
    with page.expect_event("dialog") as leaving:
        page.close(run_before_unload=True)
    assert leaving.value.type == "beforeunload"
    leaving.value.dismiss()
    cells = nbformat.read(downloaded(page, tmp_path), 4).cells
    assert RIGHT in [cell.source for cell in cells]


def test_grade_accepts_the_download(visit, command, program, tmp_path):
    program("bwrap")
    page = visit()
    editor(page).fill(RIGHT + '  # “σ” \\ " </script> $&')
    editor(page, "nearest_undecided").fill("def nearest_undecided(:")
    editor(page, "brier_score").fill(BRIER)
    editor(page, "slope").fill(STEPS)
    nbformat.validate(nbformat.read(downloaded(page, tmp_path / "class"), 4))
    for k, (wanted, score) in enumerate([([FIRST], "5"), ([NAME], "1")]):
        hw, results = tmp_path / f"hw{k}", tmp_path / f"results{k}"
        command("assign", *wanted, *private(tmp_path), "--out", hw)
        command("grade", hw, tmp_path / "class", "--out", results)
        grades = (results / "grades.csv").read_text("utf-8-sig").splitlines()
        [row] = csv.DictReader(grades)
        assert (row["status"], row["score"]) == ("graded", score)


def test_it_fits_a_phone_and_passes_axe(browser, address, site, warm):
    check(warm, WRONG + " # " + "long " * 80)
    with session(browser, address, is_mobile=True, has_touch=True) as context:
        page = opened(context, address + PAGE)
        page.set_viewport_size({"width": PHONE, "height": 800})
        expect(editor(page)).to_have_css("font-size", "16px")
        off = {"autocorrect": "off", "autocapitalize": "off", "spellcheck": "false"}
        assert {name: editor(page).get_attribute(name) for name in off} == off
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE
    page = opened(warm.context, address + PAGE)
    shown = box(warm).locator(".practice-verdict").evaluate("e => e.outerHTML")
    box(page).locator(".practice-verdict").evaluate("(e, s) => e.outerHTML = s", shown)
    assert not inspect(page, site.parent, FOUR_VIEWS)
    page.close()


def test_print_and_a_browser_with_no_scripts_show_the_plain_exercise(
    browser, address, site, visit
):
    page = visit()
    stub = page.locator(".cell", has_text=f"def {NAME}")
    expect(editor(page)).to_be_visible()
    expect(stub).to_be_hidden()
    page.emulate_media(media="print")
    expect(stub).to_be_visible()
    expect(page.locator(".practice:visible")).to_have_count(0)
    with session(browser, address, java_script_enabled=False) as context:
        page = opened(context, address + PAGE)
        expect(page.locator(".cell", has_text=f"def {NAME}")).to_be_visible()
    # The PDF and the slides are made from these.
    assert not [a for a in articles.read(site) if a.body.select("[class*=practice]")]


def test_opened_as_a_file_it_says_what_to_do(browser, site):
    with session(browser, site.as_uri()) as context:
        page = opened(context, (site / PAGE).as_uri())
        expect(page.locator(".practice-panel")).to_contain_text("gradbook read")
        expect(page.locator(".cell", has_text=f"def {NAME}")).to_be_visible()


def test_the_pages_data_holds_no_reference(site):
    texts = []
    for file in (site / practice.DATA).rglob("*.json"):
        text = file.read_text("utf-8")
        packed = re.findall(r'b64decode\(\\"([\w+/=]+)', text)
        texts += [
            text,
            *(zlib.decompress(base64.b64decode(p)).decode() for p in packed),
        ]
    everything = "\n".join(texts)
    assert "This sums over the batch" in everything  # so the sheets were unpacked
    assert "(z + 1)" not in everything  # the derivation's solution
    here = [e for e in catalogue.built_in().values() if e.chapter in (FIRST, SECOND)]
    for exercise in [*here, *catalogue.private([PRIVATE])]:
        lines = {line.strip() for line in exercise.source().splitlines()}
        secret = [x for x in lines if len(x) > 24 and x not in exercise.stub()]
        assert not secret or not all(line in everything for line in secret)
        assert not exercise.explanation or exercise.explanation[:40] not in everything


def test_a_build_with_no_runtime_succeeds_and_says_so(
    browser, site, tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv(runtime.VARIABLE, str(tmp_path / "empty"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    skipped = shutil.ignore_patterns("*.wasm")
    copy = shutil.copytree(site, tmp_path / "site", ignore=skipped)
    with caplog.at_level("INFO"):
        practice.write(copy, {f"book/{FIRST}": [catalogue.built_in()[NAME]]})
    [record] = caplog.records
    assert record.levelname == "INFO" and "cannot be checked" in record.getMessage()
    assert not list(copy.glob("_static/pyodide*"))
    with serving(copy) as address, session(browser, address) as context:
        page = opened(context, address + PAGE)
        expect(page.locator(".practice-panel").first).to_contain_text("built without")
        editor(page).fill(RIGHT)
        expect(page.get_by_role("button", name="Check")).to_have_count(0)
        assert "1 - p + factor" in downloaded(page, tmp_path).read_text("utf-8")


def test_a_heavy_training_task_points_to_the_notebook(browser, site, tmp_path):
    parts = catalogue.private([PRIVATE])[-1].project.parts
    parts[-1].seconds = 60
    copy = shutil.copytree(site, tmp_path / "site")
    practice.write(copy, {"book/clothes": parts})
    with serving(copy) as address, session(browser, address) as context:
        context.route("**/*.checker.json", lambda route: route.abort())
        page = opened(context, address + "book/clothes.html")
        expect(box(page, parts[-1].name)).to_contain_text(practice.HEAVY)
        expect(page.get_by_role("button", name="Check")).to_have_count(2)
        expect(page.get_by_text("This page: 0 of 2 right")).to_have_count(2)
        for part in parts:
            editor(page, part.name).fill(part.source())
        cells = nbformat.read(downloaded(page, tmp_path), 4).cells
    code = [cell.source for cell in cells if cell.cell_type == "code"]
    (tmp_path / "all.py").write_text("\n".join(code), "utf-8")
    printed = run(sys.executable, tmp_path / "all.py", MPLBACKEND="agg").stdout
    assert printed.count(": right.") == 3 and "Accuracy" in printed


CHECK_ALL = """async ([name, answers]) => {
  const { Python } = await import("../_static/practice/python.js");
  const { load } = await import("../_static/practice/data.js");
  const python = new Python(name, (await load("contents")).runtime);
  const verdicts = [];
  for (const cells of answers) verdicts.push(await python.check(cells, 300));
  return verdicts;
}"""


def other_right_answers(exercise):
    """They use more of NumPy than the references, where 32-bit integers could tell."""
    file = ROOT / f"tests/exercises/answers/{exercise.chapter.replace('-', '_')}.py"
    text = file.read_text("utf-8") if file.exists() else ""
    if re.search(rf"^(def|class) {exercise.name}\b", text, re.MULTILINE):
        yield re.sub(r"(?m)^from gradbook\..*", "", text)  # the page has those names


def test_every_reference_and_mistake_gets_the_verdict_of_cpython(
    browser, site, tmp_path
):
    exercises = list(filter(practice.is_light, catalogue.built_in().values()))
    answers, wanted = [], []
    for e in exercises:
        earlier = [(part.name, part.source()) for part in e.builds_on]
        wrong = [e.stub(), *(e.source(m.function) for m in e.mistakes)]
        for code in [e.source(), *other_right_answers(e), *wrong]:
            names = e.scope() | {"__name__": "__main__"}
            exec(code, names)
            verdict = try_answer(names[e.name], public_sheet(e), names)
            answers.append([*earlier, (e.name, code)])
            wanted.append([e.name, verdict.status, verdict.mistake, verdict.share])
    copy = shutil.copytree(site, tmp_path / "site")
    practice.write(copy, {"all": exercises})
    with serving(copy) as address, session(browser, address) as context:
        page = opened(context, address + "book/index.html")
        found = page.evaluate(CHECK_ALL, ["all", answers])
    fields = ["name", "status", "mistake", "share"]
    pairs = zip(wanted, found, strict=True)
    assert not [(w, f) for w, f in pairs if w != [*map(f.get, fields)]]
    assert [w[1] for w in wanted].count("right") >= len(exercises) >= 90


def test_it_works_in_firefox(address, program, tmp_path):
    binary = shutil.which("firefox") or program("firefox-esr")
    here = f".practice[data-name={NAME}]"
    area, submit = f"{here} textarea", firefox.CONTROL + firefox.ENTER
    with firefox.started(program("geckodriver"), binary, tmp_path) as fox:
        fox.send("/url", url=address + PAGE)
        # The editor indents by itself.
        fox.retype(area, f"{HEAD.strip()}{firefox.ENTER}while True: pass{submit}")
        assert "endless" in fox.on(f"{here} [data-status=stopped]", "text", "GET")
        fox.retype(area, RIGHT.replace("\n    ", firefox.ENTER) + submit)
        assert "passed" in fox.on(f"{here} [data-status=right]", "text", "GET")
        fox.on(area, "value", text=firefox.ESCAPE + firefox.TAB)
        assert fox.on(":focus", "text", "GET") == "Check"
        fox.send("/refresh")
        assert fox.on(area, "property/value", "GET") == RIGHT
        assert "1 of" in fox.on(".practice-meter", "text", "GET")
        fox.on(".practice-panel button", "click")
        file = tmp_path / f"{FIRST}-answers.ipynb"
        for _ in range(600):
            if file.exists() and file.stat().st_size:
                break
            time.sleep(0.1)
    assert RIGHT in [cell.source for cell in nbformat.read(file, 4).cells]
