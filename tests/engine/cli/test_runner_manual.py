"""The manual's OpenAI-compatible example, against a mock server on loopback."""

import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import csb_engine as csb

MANUAL = (Path(__file__).parents[3] / "docs" / "runner.md").read_text("utf-8")
EXPECTED_COSTS = {"small": (100 * 0.1 + 10 * 0.4) / 1e6, "large": (100 * 2.5 + 10 * 10) / 1e6}


class ChatHandler(BaseHTTPRequestHandler):
    """Answers "Repeat N". Only the model "large" is right, and the second request is refused."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        answer = request["messages"][0]["content"].split()[1] * (request["model"] == "large")
        reply = {
            "choices": [{"index": 0, "message": {"role": "assistant", "content": answer}}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
        }
        is_refused = any(request is second for second in self.server.requests[1:2])
        self.send_response(429 if is_refused else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({} if is_refused else reply).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), ChatHandler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "mock")
        monkeypatch.setenv("no_proxy", "*")
        yield server
        server.shutdown()


def find_code_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def test_the_example_decides_from_the_command_and_from_python(
    server, run_decide, monkeypatch, capsys
):
    monkeypatch.syspath_prepend(Path.cwd())
    evaluate_code, script = find_code_blocks("python")
    Path("evaluate.py").write_text(evaluate_code)
    Path("models.csv").write_text(*find_code_blocks("csv"))
    rows = [f"{number:03},Repeat {number},{number}" for number in range(12)]
    Path("questions.csv").write_text("\n".join(["item,question,answer", *rows]))
    for line in find_code_blocks("sh")[0].splitlines():
        run_decide(line.removeprefix("csb decide "))
    with csb.Decision.open("models.csbd") as decision:
        assert (decision.verdict.action, decision.arms["failed"].sum()) == (("large",), 1)
        assert decision.trials == len(server.requests) - 1
        assert decision.spend == pytest.approx(decision.results["name"].map(EXPECTED_COSTS).sum())
    exec(script, {})
    del sys.modules["evaluate"]
    assert capsys.readouterr().out == "verdict ('large',)\n"
