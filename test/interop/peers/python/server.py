"""Runs scenario code beside a warm engine: one JSON line in, one JSON value out, per connection.

Usage: server.py MODULE SOCKET SETTINGS_FILE
MODULE has configure(settings), scope() and close().
"""

import ast
import importlib
import json
import math
import os
import signal
import socketserver
import sys
import textwrap
import threading
import traceback

MAX_SAFE_INTEGER = 2**53 - 1
# Python 3.11 keeps one recursion count for all threads that build syntax trees, and fails when two overlap.
parsing = threading.Lock()


def run(code, names):
    """Calls code as a function body. Indenting it as text would alter its multi-line strings."""
    with parsing:
        tree = ast.parse("def scenario(): pass")
        tree.body[0].body = ast.parse(textwrap.dedent(code), "<scenario>").body
    tree.body[0].args.args = [ast.arg(name) for name in names]
    # Globals as well as parameters, so that the code may both rebind a name and eval() it.
    scope = dict(names)
    exec(compile(ast.fix_missing_locations(tree), "<scenario>", "exec"), scope)
    return scope["scenario"](**names)


def plain(value):
    """Whatever JavaScript's JSON would round or refuse becomes a string."""
    if value is None or isinstance(value, (bool, str)):
        return value
    if isinstance(value, int):
        return value if abs(value) <= MAX_SAFE_INTEGER else str(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    if isinstance(value, (bytes, bytearray)):
        return value.hex()
    if hasattr(value, "asDict"):
        return plain(value.asDict())
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set)):
        return [plain(item) for item in value]
    return str(value)


def describe(error):
    frames = traceback.extract_tb(error.__traceback__)
    where = "".join(f"\n  at scenario line {f.lineno}" for f in frames if f.filename == "<scenario>")
    # A JVM stack trace runs to hundreds of lines. The log has all of them.
    lines = [line for line in str(error).splitlines() if not line.startswith(("\tat ", "\t... "))]
    return f"{type(error).__name__}: " + "\n".join(lines) + where


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        try:
            request = json.loads(self.rfile.readline())
            names = {**self.server.peer.scope(), "state": self.server.state, **request["args"]}
            answer = {"result": plain(run(request["code"], names))}
        except BaseException as error:  # A panic in Rust is no Exception.
            traceback.print_exc()
            answer = {"error": describe(error)}
        self.wfile.write(json.dumps(answer).encode())


class Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 1024


def main(module, socket_path, settings_path):
    peer = importlib.import_module(module)
    with open(settings_path, encoding="utf-8") as settings:
        peer.configure(json.load(settings))

    server = Server(socket_path, Handler)
    server.peer = peer
    server.state = {}  # Outlives a request: for a stream, or a writer's stop flag.
    threading.Thread(target=server.serve_forever, daemon=True).start()

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.stdin.read()  # Ends when the parent does, however it dies.
    finally:
        peer.close()
        os._exit(0)  # Scenario code may have left threads running.


if __name__ == "__main__":
    main(*sys.argv[1:])
