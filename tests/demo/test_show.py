from tests.repositories import Gatekeeper
from tests.service.deployment import free_port


def test_the_demo_reaches_its_three_verdicts_and_leaves_the_users_state_alone(tmp_path):
    gatekeeper = Gatekeeper(tmp_path / "home")
    gatekeeper.env["GATEKEEPER_DATABASE_URL"] = f"sqlite:///{tmp_path}/mine.sqlite"
    gatekeeper.env["http_proxy"] = f"http://127.0.0.1:{free_port()}"
    done = gatekeeper.run(tmp_path, "demo")
    assert done.returncode == 0, done.stdout
    lines = done.stdout.splitlines()
    assert [line[:7] for line in lines if line[3:8] in ("Pass:", "Fail:")] == [
        "#1 Pass",
        "#2 Fail",
        "#3 Fail",
    ]
    assert [line for line in lines if len(line) > 80 and "gatekeeper play" not in line] == []
    assert list(tmp_path.iterdir()) == []
