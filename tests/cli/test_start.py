"""`init` and `register`."""

from gatekeeper.policy.document import read_document
from gatekeeper.policy.registration import Registration


def test_register_takes_switches_as_check_does(gatekeeper, repo):
    typed = "cfg::DEPTH=4", "MODE=Mode::Fast", "Tuning.SHY", "WEIGHT=-0.5", "OLD=off"
    flags = [f"--switch={switch}" for switch in typed]
    assert gatekeeper.run(repo.path, "register", "x", "--kpi=score", *flags).returncode == 0
    written = read_document("x", (repo.path / ".gatekeeper/changes/x.yaml").read_bytes())
    assert written.validate(Registration, written.data).switched("on") == {
        "cfg::DEPTH": 4,
        "MODE": "Mode::Fast",
        "Tuning.SHY": True,
        "WEIGHT": -0.5,
        "OLD": False,
    }


def test_a_switch_that_is_no_name_is_quoted_back(gatekeeper, repo):
    done = gatekeeper.run(repo.path, "register", "x", "--kind=fix", "--switch=keep-room")
    assert done.returncode == 2 and "'keep-room' is no name" in done.stderr
