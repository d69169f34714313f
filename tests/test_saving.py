import os

import pytest

from gatelist.saving import drafted, save


@pytest.mark.parametrize("mode", [0o600, 0o666, 0o755])
def test_a_file_keeps_its_mode_whatever_the_umask(tmp_path, mode):
    file = tmp_path / "a"
    file.touch()
    file.chmod(mode)
    save(file, b"new", 0o640)
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (b"new", mode)


def test_a_new_file_can_be_private(tmp_path):
    save(tmp_path / "a", b"", 0o600)
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


def test_a_link_stays_a_link_and_a_hard_link_keeps_the_old_text(tmp_path):
    (tmp_path / "a").write_text("old")
    (tmp_path / "soft").symlink_to("a")
    os.link(tmp_path / "a", tmp_path / "hard")
    save(tmp_path / "soft", b"new")
    assert (tmp_path / "soft").is_symlink()
    assert [(tmp_path / name).read_text() for name in ("a", "hard")] == ["new", "old"]


def test_an_unused_draft_is_removed(tmp_path):
    with drafted(tmp_path / "a", b"new") as draft:
        assert os.path.getsize(draft) == 3
    assert not os.listdir(tmp_path)
