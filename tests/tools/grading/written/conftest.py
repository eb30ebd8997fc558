import shutil

import pytest

import homework
from writing import FIRST, OWN, SECOND, as_file, handed_out, picture, submission, text


@pytest.fixture(scope="session")
def mixed(tmp_path_factory, command):
    """An exercise worth 1 point, and two written questions."""
    folder = tmp_path_factory.mktemp("course") / "hw"
    command(
        "assign", "after_evidence", FIRST, SECOND, "--written", OWN, "--out", folder
    )
    return folder


@pytest.fixture(scope="session")
def graded(mixed, command, launch, tmp_path_factory):
    """Four students, all with the code right. The last has lost both written cells."""
    root = tmp_path_factory.mktemp("term")
    answers = [
        "It is $\\infty$, and truly $\\log(1 + e^z)$.",
        f"On paper: ![](data:image/png;base64,{picture()})",
        "<script>alert(1)</script> =1+1 [x](http://127.0.0.1/) "
        r"$\href{http://127.0.0.1/}{a}$ $\require{html}\style{position:fixed}{b}$ "
        r'$\mmlToken{mi}[href="http://127.0.0.1/" style="position:fixed"]{c}$ '
        r"\begin{alignat}{999999999} a &= b \end{alignat} "
        r"$\def\x{\x}\x$ $\renewcommand{\infty}{5}\infty$",
    ]
    files = {
        f"student000{k}_100{k}_900{k}_hw.ipynb": submission(mixed, words)
        for k, words in enumerate(answers, start=1)
    }
    lost = [*handed_out(mixed)[:-4], text("Is it 20?")]
    lost[3]["source"] = homework.FIRST
    files["student0004_1004_9004_hw.ipynb"] = as_file(lost)
    source = homework.write_files(root / "submissions", files)
    command("grade", mixed, source, "--out", root / "results")
    return root / "results"


@pytest.fixture
def results(graded, tmp_path):
    return shutil.copytree(graded, tmp_path / "results")
