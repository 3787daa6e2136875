"""Atomic replacement of files."""

from elute.runtime.atomic_io import write_files_atomically


def test_interleaved_writers_each_write_complete_file(tmp_path):
    path = tmp_path / "out.csv"

    def generate_chunks_around_second_write():
        yield b"first, "
        write_files_atomically({path: b"second"})
        assert path.read_bytes() == b"second"
        yield b"complete"

    write_files_atomically({path: generate_chunks_around_second_write()})
    assert path.read_bytes() == b"first, complete"
