import html
import json
import re
import stat

import httpx
import pytest

from gatekeeper.demo.standin.api import stand_in
from gatekeeper.github.setup import form_address, shortfalls
from tests.repositories import Gatekeeper


def test_the_manifest_flow_saves_credentials_for_the_owner_alone(tmp_path):
    gatekeeper = Gatekeeper(tmp_path / "home")
    with stand_in(tmp_path / "github") as github:
        gatekeeper.env["GATEKEEPER_GITHUB_API_URL"] = github.url
        gatekeeper.env["GATEKEEPER_PUBLIC_URL"] = "https://gate.invalid/"
        with gatekeeper.start(tmp_path, "app", "create", "--org", "team", "--port", 0) as process:
            try:
                page = httpx.get(process.stderr.readline().split()[1]).text
                action, manifest = map(html.unescape, re.findall('(?:action|value)="(.*?)"', page))
                manifest, (form, _, state) = json.loads(manifest), action.partition("?state=")
                github.manifest_codes.add("code")
                back = manifest["redirect_url"]
                forged = httpx.get(back, params={"code": "forged", "state": "another"})
                httpx.get(back, params={"code": "code", "state": state})
                printed, _ = process.communicate(timeout=60)
            finally:
                process.kill()
        again = gatekeeper.run(tmp_path, "app", "create", "--port", 0)

    assert (form, forged.status_code) == (f"{github.url}/organizations/team/settings/apps/new", 403)
    assert manifest["hook_attributes"]["url"] == "https://gate.invalid/webhook"
    asked = {"permissions": manifest["default_permissions"], "events": manifest["default_events"]}
    assert (shortfalls(asked), manifest["public"]) == ([], False)
    key, settings = tmp_path / "home/github-app.pem", tmp_path / "home/gatekeeper.env"
    assert key.read_text() == github.key_file.read_text()
    assert f"GATEKEEPER_WEBHOOK_SECRET={github.webhook_secret}\n" in settings.read_text()
    assert {stat.S_IMODE(path.stat().st_mode) for path in (key, settings)} == {0o600}
    assert github.webhook_secret not in printed
    assert (process.returncode, again.returncode) == (0, 2)


@pytest.mark.parametrize("api", ["https://api.forge.invalid", "https://forge.invalid/api/v3"])
def test_the_form_goes_to_the_site_of_the_api(api):
    assert form_address(api, None, "s") == "https://forge.invalid/settings/apps/new?state=s"
