"""A server whose tools each do one ordinary thing, and fail if it does not work."""

import json
import multiprocessing
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable
from multiprocessing import shared_memory


def use_wal() -> None:
    path = os.path.join(tempfile.mkdtemp(), "shop.db")
    writer = sqlite3.connect(path, isolation_level=None)
    assert writer.execute("pragma journal_mode=wal").fetchone() == ("wal",)
    writer.execute("create table item as select 7")
    assert sqlite3.connect(path).execute("select * from item").fetchone() == (7,)


def use_pools() -> None:
    for method in ["fork", "spawn", "forkserver"]:
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.map(abs, [-1, -2]) == [1, 2]


def use_shared_memory() -> None:
    made = shared_memory.SharedMemory(create=True, size=8)
    made.buf[0] = 7
    found = shared_memory.SharedMemory(made.name)
    assert found.buf[0] == multiprocessing.Value("i", 7).value
    made.unlink()


def use_manager() -> None:
    with multiprocessing.Manager() as manager:
        assert manager.list([7])[0] == 7


def use_script() -> None:
    path = os.path.join(tempfile.mkdtemp(), "script")
    with open(path, "w") as script:
        script.write("#!/bin/sh\necho ran\n")
    os.chmod(path, 0o700)
    os.utime(path, (7, 7))
    copy = shutil.copy2(path, path + "2")
    assert (subprocess.check_output([copy]), os.stat(copy).st_mtime) == (b"ran\n", 7)


def use_own_port() -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        socket.create_connection(listener.getsockname()).close()


TOOLS: dict[str, Callable[[], None]] = {
    tool.__name__: tool for tool in [use_wal, use_pools, use_shared_memory, use_manager, use_script, use_own_port]
}


def answer(method: str, params: dict[str, str]) -> dict[str, object]:
    if method == "initialize":
        about = {"name": "ordinary", "version": "1"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}}
    if method == "tools/list":
        return {"result": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": "no such method"}}
    try:
        TOOLS[params["name"]]()
        return {"result": {"content": [{"type": "text", "text": "done"}]}}
    except Exception as error:  # noqa: BLE001 - any failure is the reply
        return {"result": {"content": [{"type": "text", "text": repr(error)}], "isError": True}}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = answer(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
