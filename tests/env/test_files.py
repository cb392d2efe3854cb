import errno
import os
import socket

import pytest
from support import python

from solitaire_env import files

# Takes a folder's lock on a file system with no flock, and dies holding it.
DIES_WITHOUT_FLOCK = """
import errno, fcntl, os, pathlib
from solitaire_env import files
def missing(*_):
    raise OSError(errno.ENOSYS, "no flock")
fcntl.flock = missing
with files.sole_writer(pathlib.Path(os.environ["FOLDER"])):
    os._exit(0)
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize(
    "text", ["", "1a", '# Réglages \u2013 “José”\r\nagent = "é"\r\nsteps = 5\r\n']
)
def test_text_comes_back_as_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert files.read_text(tmp_path / "file") == text


@pytest.mark.parametrize("text", ['agent = "runs/→ñ"\n', "# 空当接龙 🂡\n", "é,José→é\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_valid_utf_8_is_never_taken_for_another_encoding(tmp_path, text, encoding):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert files.read_text(tmp_path / "file") == text


@pytest.mark.filterwarnings("ignore:flock not supported")
def test_a_killed_jobs_lock_where_flock_is_missing(tmp_path, monkeypatch):
    def missing(*_):
        raise OSError(errno.ENOSYS, "no flock")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", missing)
    python(DIES_WITHOUT_FLOCK, FOLDER=str(tmp_path))
    lock = tmp_path / ".lock"
    left = lock.read_text()
    with files.sole_writer(tmp_path):
        assert lock.read_text() != left
    assert not lock.exists()

    lock.write_text(left.replace(f"\n{socket.gethostname()}\n", "\nanother-node\n"))
    with pytest.raises(ValueError, match=r"delete .*\.lock"), files.sole_writer(tmp_path):
        pass


def test_writing_waits_for_a_reader_as_on_windows(tmp_path, monkeypatch):
    def replace_unless_open(*paths, replace=os.replace):
        if readers:
            raise PermissionError(errno.EACCES, "Access is denied", readers.pop())
        replace(*paths)

    monkeypatch.setattr(os, "replace", replace_unless_open)
    monkeypatch.setattr(files.time, "sleep", lambda _: None)
    readers = ["brief"] * 2
    files.write_atomically(tmp_path / "log", "old")
    readers = ["lasting"] * 100
    with pytest.raises(PermissionError) as caught:
        files.write_atomically(tmp_path / "log", "new")
    assert caught.value.filename == str(tmp_path / "log")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_folder_is_claimed_only_if_it_is_unused_or_is_resumed(tmp_path):
    folder = tmp_path / "runs" / "mine"

    def claimed(resume):
        with files.claim_folder(folder, "*/work", "some work", resume) as is_begun:
            return is_begun

    assert (claimed(False), claimed(True), list(tmp_path.iterdir())) == (False, False, [])
    (folder / "part").mkdir(parents=True)
    with pytest.raises(FileExistsError, match="not an empty folder"):
        claimed(True)
    (folder / "part" / "work").touch()
    with pytest.raises(FileExistsError, match="holds some work; choose another folder, or resume"):
        claimed(False)
    assert claimed(True)
    with files.sole_writer(folder), pytest.raises(ValueError, match="another process"):
        claimed(True)
