"""Written marks in the feedback zip."""

import zipfile

import nbformat

from writing import FIRST, SECOND, codes, give


def test_only_whole_totals_go_back_with_their_comments(command, results):
    code = codes(results)
    mark = {"points": 2, "comment": "Mind $z^2$ & <b>."}
    give(results, "marker a", FIRST, {code[k]: mark for k in (1, 2, 3)})
    give(results, "marker a", SECOND, {code[1]: {"points": 1}})
    signed = "--reason", "It was on paper.", "--marker", "marker b"
    command("override", results, "1002", SECOND, "3", *signed)
    assert command("feedback", results).count("because it is not final") == 2
    with zipfile.ZipFile(results / "feedback.zip") as archive:
        books = [nbformat.reads(archive.read(name), 4) for name in archive.namelist()]
    first, second = (book.cells[0].outputs[0].data["text/plain"] for book in books)
    assert mark["comment"] in first and "marker b" not in first
    assert "It was on paper." in second
