"""The caches of compiled kernels."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support import devices

pytestmark = pytest.mark.gpu


def multiply(folder, dtype="int32", **settings):
    """Runs one product, which needs one kernel, in a new process."""
    code = f"assert sk.matmul(np.ones(3, '{dtype}'), np.ones(3, '{dtype}')) == 3"
    assert devices.run_python(code, SKCUDA_C_CACHE_DIR=folder, **settings).stderr == ""


def entries(folder):
    """A rewritten entry has a new inode."""
    return {path.name: path.stat().st_ino for path in folder.iterdir()}


def test_another_process_reuses_the_entry(tmp_path):
    folder = tmp_path / "dé jà" / "vu"
    multiply(folder)
    first = entries(folder)
    multiply(folder)
    assert len(first) == 1
    assert entries(folder) == first
    assert folder.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:],
    ],
    ids=["empty", "cut", "one bit"],
)
def test_a_damaged_entry_is_compiled_again(tmp_path, damage):
    multiply(tmp_path)
    (entry,) = tmp_path.iterdir()
    damaged = damage(entry.read_bytes())
    entry.write_bytes(damaged)
    multiply(tmp_path)
    assert entry.read_bytes() != damaged


def test_an_entry_under_the_wrong_name_is_not_used(tmp_path):
    multiply(tmp_path, "int32")
    multiply(tmp_path, "float64")
    one, other = tmp_path.iterdir()
    contents = one.read_bytes(), other.read_bytes()
    other.write_bytes(contents[0])
    one.write_bytes(contents[1])
    multiply(tmp_path, "float64")


def test_processes_may_race(tmp_path):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(multiply, [tmp_path] * 4))
    assert len(entries(tmp_path)) == 1


def test_the_oldest_entries_go_and_other_files_stay(tmp_path):
    multiply(tmp_path, "int32")
    (oldest,) = tmp_path.iterdir()
    (tmp_path / "notes.kernel").write_bytes(bytes(10**6))
    multiply(tmp_path, "uint32", SKCUDA_C_CACHE_BYTES=oldest.stat().st_size * 3 // 2)
    assert len(entries(tmp_path)) == 2
    assert "notes.kernel" in entries(tmp_path)
    assert not oldest.exists()


def test_an_unusable_folder_is_no_error(tmp_path):
    (tmp_path / "file").touch()
    multiply(tmp_path / "file" / "below")
    multiply(tmp_path / "off", SKCUDA_C_CACHE_BYTES=0)
    tmp_path.chmod(0o777)
    multiply(tmp_path)
    assert list(entries(tmp_path)) == ["file"]
