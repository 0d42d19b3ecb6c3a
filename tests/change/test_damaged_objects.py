import random

import pytest

from gatekeeper.change.git import GitError, open_repository


@pytest.mark.parametrize("kept", [0.5, 0.999])
def test_a_file_whose_object_is_damaged_is_never_read_in_part(repo, kept):
    repo.commit({"weights.bin": random.Random(1).randbytes(100_000)})
    name = repo.git("rev-parse", "HEAD:weights.bin")
    path = repo.path / ".git/objects" / name[:2] / name[2:]
    whole = path.read_bytes()
    path.unlink()
    path.write_bytes(whole[: int(kept * len(whole))].ljust(len(whole), b"\0"))
    with open_repository(repo.path) as repository, pytest.raises(GitError, match="damaged"):
        repository.at("HEAD").nodes["weights.bin"].read()
