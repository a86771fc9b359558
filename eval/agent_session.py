"""What an agent's session costs: `.venv/bin/python eval/agent_session.py CHECKOUT [--files N]`. Linux only.

It starts `oce mcp` on a tree that was never indexed, with no server running, and asks at once. It then asks for the
status until all is indexed, leaves everything idle, and closes the client. With `--files`, the tree is that many
distinct copies of the checkout's Python files, beside an ignored dependency folder.
It fails if the first call has no hits, a call is late, or the processes stay busy or hold the tree open.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from time import perf_counter, sleep
from typing import Any

from oce.client.http.local_server import running_server, stop_server
from oce.contract.data_dir import DataDir
from oce.contract.limits import MIB, TOOL_SECONDS

_QUESTION = {"information_request": "where is the session cookie set on a response"}
_MAX_IGNORED_FILES = 20_000
_QUIET_SECONDS = 5
_QUIET_SHARE = 0.05
_MAX_BACKGROUND_SECONDS = 600


class Agent:
    def __init__(self, root: Path) -> None:
        command = [sys.executable, "-P", "-m", "oce", "mcp", "--root", str(root)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "eval", "version": "1"}}
        self._send(id=0, method="initialize", params=hello)
        self._send(method="notifications/initialized")
        self.slowest = 0.0

    def call(self, tool: str, **arguments: Any) -> tuple[float, str]:
        began = perf_counter()
        result = self._send(id=1, method="tools/call", params={"name": tool, "arguments": arguments})
        self.slowest = max(self.slowest, seconds := perf_counter() - began)
        return seconds, result["content"][0]["text"]

    def _send(self, **message: Any) -> Any:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())["result"] if "id" in message else None


def grow_tree(checkout: Path, root: Path, files: int) -> Path:
    sources = [file for file in sorted(checkout.rglob("*.py")) if file.stat().st_size]
    for number, source in zip(range(files), cycle(sources)):
        copy = root / f"part{number // len(sources)}" / source.relative_to(checkout)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(source.read_bytes() + f"\nCOPY_{number} = {number}\n".encode())
    for number in range(min(2 * files, _MAX_IGNORED_FILES)):
        module = root / f"node_modules/package{number // 20}/{number}.js"
        module.parent.mkdir(parents=True, exist_ok=True)
        module.write_text("module.exports = 1\n")
    (root / ".gitignore").write_text("node_modules/\n")
    subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
    return root


def process_tree(*pids: int) -> set[int]:
    found = set(pids)
    for pid in pids:
        with suppress(OSError):
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                found |= process_tree(*map(int, children.read_text().split()))
    return found


def usage(pids: set[int]) -> tuple[float, float]:
    """CPU seconds so far, and resident MiB."""
    ticks = pages = 0
    for pid in pids:
        with suppress(OSError):
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            ticks, pages = ticks + int(fields[11]) + int(fields[12]), pages + int(fields[21])
    return ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") / MIB


def cpu_share(pids: set[int], seconds: float) -> float:
    """The share of a core that the processes take over the next `seconds`. One that exits is not counted."""
    before = {pid: usage({pid})[0] for pid in pids}
    sleep(seconds)
    return sum(max(usage({pid})[0] - used, 0) for pid, used in before.items()) / seconds


def measure(root: Path, data: DataDir, idle_seconds: float) -> list[str]:
    """Returns the checks that failed."""
    began = perf_counter()
    agent = Agent(root)
    print(f"handshake, with the process's start: {perf_counter() - began:.1f} s")
    memory, done = [0.0], Event()

    def processes() -> set[int]:
        server = data.read_record()
        return process_tree(agent.process.pid, *([server.pid] if server else []))

    def watch() -> None:
        while not done.wait(0.5):
            memory.append(usage(processes())[1])

    Thread(target=watch, daemon=True).start()
    seconds, first = agent.call("codebase-retrieval", **_QUESTION)
    print(f"first call: {seconds:.1f} s, {first.count('Path: ')} hits", *re.findall(r"(?m)^(?:Note: |\[).*", first))
    while not re.search(r"Files: ([\d,]+) of \1 ", status := agent.call("status")[1]):
        print(f"  {perf_counter() - began:4.0f} s", *re.findall(r"Files: .*|\[not_ready\]", status), flush=True)
    print(f"indexed in {perf_counter() - began:.0f} s:", *re.findall(r"Files: .*", status))
    warm = sorted(agent.call("codebase-retrieval", **_QUESTION)[0] for _ in range(5))
    print(f"warm call, median of 5: {warm[2]:.2f} s; slowest call of all: {agent.slowest:.1f} s")
    done.set()
    print(f"memory of all processes: peak {max(memory):,.0f} MiB; `oce mcp` now {usage({agent.process.pid})[1]:.0f}")

    began = perf_counter()
    while cpu_share(processes(), _QUIET_SECONDS) > _QUIET_SHARE and perf_counter() - began < _MAX_BACKGROUND_SECONDS:
        pass
    print(f"waited {perf_counter() - began:.0f} s for background work, such as reading links")
    share = cpu_share(processes(), idle_seconds)
    opened = [str(link.resolve()) for pid in processes() for link in Path(f"/proc/{pid}/fd").iterdir()]
    held = sum("inotify" in name or name.startswith(f"{root}/") for name in opened)
    print(f"idle: {share:.2%} of a core, {len(opened)} open files, {held} watches or files of the tree")
    began = perf_counter()
    agent.process.communicate(timeout=30)
    print(f"exit after its input closed: {perf_counter() - began:.1f} s; load average {os.getloadavg()[1]:.1f}")
    checks = {
        "hits in the first call": "Path: " in first,
        "every call in time": agent.slowest <= TOOL_SECONDS,
        "idle once its work is done": share <= _QUIET_SHARE,
        "nothing of the tree held open": not held,
        "the server outlives its client": bool(running_server(data)),
    }
    return [name for name, passed in checks.items() if not passed]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--files", type=int)
    parser.add_argument("--idle-seconds", type=float, default=30)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        root = options.checkout.resolve()
        if options.files:
            root = grow_tree(root, Path(folder, "tree"), options.files)
        os.environ.pop("OCE_API_URL", None)
        os.environ.update(OCE_DATA_DIR=str(Path(folder, "data")), EMBED_ENABLED="false")
        try:
            failed = measure(root, DataDir.locate(), options.idle_seconds)
        finally:
            stop_server(DataDir.locate())
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
