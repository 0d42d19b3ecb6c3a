"""A STAND-IN for the contest server, on loopback. Its replays are the real engine's.

Replays are served from a second port, which refuses a request that carries the key.
"""

import email
import email.policy
import functools
import gzip
import io
import itertools
import json
import re
import threading
import zipfile
from contextlib import ExitStack
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.games.unswbc import scripted

KEY = "bc_the-key_of_the_tests"
JOIN_CODE = "JOIN-4711"
TEAM = 77
MAPS = "Trophy", "Devil", "Arena", "Trophy", "Kelp"
RESULTS = {"W": "win", "L": "loss", "D": "draw", "?": "pending", "X": "error"}
STATUSES = {"W": "completed", "L": "completed", "D": "draw", "?": "running", "X": "failed"}


@functools.cache
def replay(names):
    """Side A eats one pearl or more, and side B none."""
    board = scripted.board(scripted.eastward(2, 2), scripted.eastward(2, 7), beds=[(5, 2, 1)])
    return scripted.play(board, scripted.moves("EEEE"), scripted.moves("EEE"), names=names)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in reversed(list(files)):
            archive.writestr(path, files[path])
    return buffer.getvalue()


class Ladder(ExitStack):
    def __init__(self):
        super().__init__()
        self.submissions, self.series, self.games, self.zips = [], [], {}, {}
        self.calls, self.storage_calls, self.uploads = [], [], []
        self.troubles = []
        """(a part of the request line, status, body, headers), each for one request."""
        self.team, self.names_submissions, self.activates = TEAM, False, True
        self._ids = itertools.count(80_000)
        self.url, self.storage_url = self._serve(self._api), self._serve(self._storage)

    @property
    def settings(self):
        return {"ladder_url": self.url, "ladder_key": KEY}

    @property
    def active(self):
        return next(
            (found["id"] for found in self.submissions if found["status"] == "active"), None
        )

    def submit(self, files):
        return self._add(zipped(files))

    def activate(self, id):
        for found in self.submissions:
            found["status"] = "active" if found["id"] == id else "idle"

    def battle(self, results, ranked=True, elo=1800, side="b", by=None, log=None):
        """`results` has a letter for each game. The active submission plays unless `by` does."""
        ids = [next(self._ids) for _ in results]
        series = {"ids": ids, "results": results, "ranked": ranked, "elo": elo, "side": side}
        series |= {"by": by or self.active, "log": log, "at": datetime.now(UTC).isoformat()}
        self.games |= dict.fromkeys(ids, series)
        self.series.append(series)
        return series

    def _add(self, archive):
        id = 5000 + len(self.submissions)
        self.zips[id] = archive
        self.submissions.append({"id": id, "version": id - 4999, "sourceHash": "0" * 64})
        self.activate(id)
        return id

    def _row(self, series):
        results, opponent = series["results"], series["ids"][0] // 5 % 7
        lead = results.count("W") - results.count("L")
        outcome = "live" if "?" in results else "win" if lead > 0 else "loss" if lead else "draw"
        return {
            "id": series["ids"][0],
            "ranked": series["ranked"],
            "opponentId": opponent,
            "opponent": f"Sea Eels {opponent}",
            "opponentElo": series["elo"],
            "eloChange": None,
            "results": [RESULTS[letter] for letter in results],
            "outcome": outcome,
            "at": datetime.now(UTC).isoformat(),
        }

    def _detail(self, id):
        series = self.games[id]
        ours, theirs = ("a", "b") if series["side"] == "a" else ("b", "a")
        games = [
            {
                "id": game,
                "status": STATUSES[letter],
                "winner": {"W": ours, "L": theirs}.get(letter),
                "hasReplay": letter in "WLD",
                "mapName": name,
            }
            for game, letter, name in zip(series["ids"], series["results"], MAPS, strict=False)
        ]
        match = {"id": id, f"team{ours.upper()}Id": TEAM, f"team{theirs.upper()}Id": 8}
        match |= {
            "requestedAt": series["at"],
            "log": series["log"] if id == games[-1]["id"] else None,
        }
        if self.names_submissions:
            match[f"submission{ours.upper()}Id"] = series["by"]
        return {"match": match, "games": games, "wait": None}

    def _upload(self, headers, body):
        start = f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode()
        parts = email.message_from_bytes(start + body, policy=email.policy.HTTP).iter_parts()
        form = {
            part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
            for part in parts
        }
        if not headers["User-Agent"].startswith("unswbc/1.2") or headers["Origin"] != self.url:
            return 400, {"error": "Update your client"}, {}
        self.uploads.append(form)
        return 201, {"version": self._add(form["zip"]) - 4999, "status": "processing"}, {}

    def _api(self, method, path, headers, body):
        request = f"{method} {path.removeprefix('/api/v1')}"
        self.calls.append(request)
        if headers["Authorization"] != f"Bearer {KEY}":
            return 401, {"error": f"Bad key: {headers['Authorization']}"}, {}
        for trouble in (trouble for trouble in self.troubles if trouble[0] in request):
            self.troubles.remove(trouble)
            return trouble[1:]
        id = int(found[1]) if (found := re.search(r"/(\d+)", request)) else None
        match re.sub(r"/\d+", "/ID", request):
            case "GET /me" | "GET /team":
                return 200, {"team": {"id": self.team, "name": "Us", "code": JOIN_CODE}}, {}
            case "GET /submissions":
                return 200, self.submissions, {}
            case "POST /submissions":
                return self._upload(headers, body)
            case "GET /submissions/ID/download":
                return 200, self.zips[id], {}
            case "POST /submissions/ID/activate":
                self.activate(id if self.activates else self.active)
                return 200, b"", {}
            case "GET /battles?limit=200":
                return 200, [*map(self._row, self.series[:-201:-1])], {}
            case "GET /battles/ID":
                return 200, self._detail(id), {}
            case "GET /battles/ID/replay":
                return 302, b"", {"Location": f"{self.storage_url}/{id}?signature=signed"}
        return 404, {"error": "Not found"}, {}

    def _storage(self, method, path, headers, body):
        self.storage_calls.append(dict(headers))
        if headers["Authorization"]:
            return 400, b"Only one auth mechanism allowed", {}
        id = int(path[1:].partition("?")[0])
        series = self.games[id]
        contents = replay((str(series["by"]), "")[:: 1 if series["side"] == "a" else -1])
        return 200, gzip.compress(contents) if id % 2 else contents, {}

    def _serve(self, answer):
        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
                status, body, headers = answer(self.command, self.path, self.headers, sent)
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response_only(status)
                for header in {**headers, "Content-Length": str(len(body))}.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body)

            def do_POST(self):
                self.do_GET()

        server = self.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        self.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"
