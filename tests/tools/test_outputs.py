import pytest

from gradbook.support.files import write_atomically
from gradbook.tools.outputs import LEDGER, Outputs, write_output


def test_our_own_files_are_replaced_and_removed(tmp_path):
    Outputs(tmp_path / "new").write({"a": b"1", "deep/b": b"1"})
    outputs = Outputs(tmp_path / "new")
    outputs.write({"deep/b": b"2"})
    outputs.remove(set(outputs.ledger) - {"deep/b"})
    assert (tmp_path / "new/deep/b").read_bytes() == b"2"
    assert not (tmp_path / "new/a").exists()


@pytest.mark.parametrize("name", ["edited", "foreign", "folder"])
def test_one_file_in_the_way_stops_them_all(tmp_path, name):
    Outputs(tmp_path).write({"a": b"1", "edited": b"1"})
    (tmp_path / "edited").write_bytes(b"mine")
    (tmp_path / "foreign").write_bytes(b"mine")
    (tmp_path / "folder").mkdir()
    with pytest.raises(FileExistsError, match=name):
        Outputs(tmp_path).write({"a": b"2", name: b"2"})
    Outputs(tmp_path).remove([name])
    assert (tmp_path / "a").read_bytes() == b"1"
    assert (tmp_path / name).is_dir() or (tmp_path / name).read_bytes() == b"mine"


def test_with_no_ledger_only_an_identical_file_is_taken_over(tmp_path):
    write_output(tmp_path / "a", b"1")
    (tmp_path / LEDGER).write_text("{ cut sh")
    with pytest.raises(FileExistsError):
        write_output(tmp_path / "a", b"2")
    write_output(tmp_path / "a", b"1")
    write_output(tmp_path / "a", b"2")
    assert (tmp_path / "a").read_bytes() == b"2"


@pytest.mark.parametrize("writes", range(3))
def test_an_interrupted_write_leaves_the_files_ours(tmp_path, monkeypatch, writes):
    Outputs(tmp_path).write({"a": b"1", "b": b"1"})
    real, left = write_atomically, iter(range(writes))

    def interrupted(*arguments):
        if next(left, None) is None:
            raise KeyboardInterrupt
        real(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("gradbook.tools.outputs.write_atomically", interrupted)
        Outputs(tmp_path).write({"a": b"2", "b": b"2"})
    assert Outputs(tmp_path).in_the_way({"a": b"3", "b": b"3"}) == []
