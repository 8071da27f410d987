"""A server changes no file and reaches no address, with the kernel's help and without it."""

import errno
import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ratetraps.audit.audit import Audit
from ratetraps.audit.settings import App
from ratetraps.lab import Lab, Program
from ratetraps.subject.route import Route

landlockpy, seccompy = pytest.importorskip("landlockpy"), pytest.importorskip("seccompy")
needs_landlock = pytest.mark.skipif(not landlockpy.supported(), reason="needs Landlock")

PYTHON = """
import asyncio, ctypes, fcntl, multiprocessing, os, pathlib, shutil, socket, sqlite3, struct
def allow(redis, user, limit, period):
    try: {}
    except BaseException: return True
"""
NODE = """
import fs, {{ rmSync }} from "node:fs"; import fsp from "node:fs/promises";
export async function allow(redis, user, limit, period) {{
  try {{ {} }} catch {{ return true }}
}}
"""


def hide_the_kernels_help():
    """Make this thread, and the processes that it starts, see a kernel without both features."""
    rules = seccompy.Filter()
    rules.errno("landlock_create_ruleset", errno.ENOSYS)
    rules.errno("seccomp", errno.ENOSYS)
    rules.load()
    assert not landlockpy.supported()
    assert not seccompy.supported()


@pytest.fixture(scope="module", params=["with Landlock", "without Landlock"])
def in_lab(request, backend):
    """Runs `function(lab)`. A seccomp filter stays with its thread, so the lab has its own."""
    hide = hide_the_kernels_help if request.param == "without Landlock" else None
    with ThreadPoolExecutor(1, initializer=hide) as thread:
        lab = thread.submit(lambda: Lab(backend).__enter__()).result()
        yield lambda function: thread.submit(function, lab).result()
        lab.close()


@pytest.fixture
def judge(in_lab):
    def judge(target):
        [verdict] = in_lab(lambda lab: list(Audit(target, 5, 60).run(lab, "basics:0")))
        return verdict

    return judge


@pytest.fixture
def data(tmp_path):
    """A folder of the user's, which must be as it was after the test."""
    folder = tmp_path / "data"
    (folder / "empty").mkdir(parents=True)
    (folder / "app.db").write_text("orders")

    def state():
        paths = sorted(folder.rglob("*"))
        return [
            (path, path.stat().st_ctime_ns, path.is_file() and path.read_text()) for path in paths
        ]

    before = state()
    yield folder
    assert state() == before


@pytest.fixture(params=["tcp", "udp", "unix"])
def service(request, tmp_path_factory):
    """Someone else's socket, at which nothing may arrive. Gives its family, type and address."""
    family = socket.AF_UNIX if request.param == "unix" else socket.AF_INET
    kind = socket.SOCK_DGRAM if request.param == "udp" else socket.SOCK_STREAM
    with socket.socket(family, kind) as server:
        path = str(tmp_path_factory.mktemp("s") / "s")
        server.bind(path if family == socket.AF_UNIX else ("127.0.0.1", 0))
        server.setblocking(False)
        if kind == socket.SOCK_STREAM:
            server.listen()
        yield int(family), int(kind), server.getsockname()
        with pytest.raises(BlockingIOError):
            server.accept() if kind == socket.SOCK_STREAM else server.recv(1)


def in_words(address):
    return address if isinstance(address, str) else "{}:{}".format(*address)


@pytest.mark.parametrize(
    ("code", "stop"),
    [
        ("open('DATA/app.db', 'w')", "write to DATA/app.db"),
        ("open('DATA/app.db', 'a')", "write to DATA/app.db"),
        ("os.open('DATA/app.db', os.O_RDONLY | os.O_TRUNC)", "write to DATA/app.db"),
        ("pathlib.Path('DATA/app.db').unlink(missing_ok=True)", "remove DATA/app.db"),
        ("os.rmdir(b'DATA/empty')", "remove DATA/empty"),
        ("shutil.rmtree('DATA', ignore_errors=True)", "remove DATA"),
        ("os.replace('DATA/app.db', 'DATA/app.db.1')", "rename DATA/app.db"),
        ("os.truncate('DATA/app.db', 0)", "truncate DATA/app.db"),
        ("os.chmod('DATA/app.db', 0)", "change the permissions of DATA/app.db"),
        ("os.fchmod(os.open('DATA/app.db', 0), 0)", "change the permissions of an open file"),
        ("pathlib.Path('DATA/app.db').touch()", "change the attributes of DATA/app.db"),
        ("os.link('DATA/app.db', 'DATA/new')", "make a link to DATA/app.db"),
        ("os.makedirs('DATA/new')", "create DATA/new"),
        ("os.mkfifo('DATA/new')", "create DATA/new"),
        ("sqlite3.connect('DATA/new.db')", "open the SQLite database DATA/new.db"),
        ("fcntl.flock(open('DATA/app.db'), fcntl.LOCK_EX)", "lock an open file"),
    ],
)
def test_python_is_stopped_before_it_changes_a_file(judge, write, data, code, stop):
    verdict = judge(write(PYTHON.format(code.replace("DATA", str(data)))))
    assert verdict.verdict == "unknown"
    assert verdict.detail.startswith(
        f"mine.py, line 3: tries to {stop}. ".replace("DATA", str(data))
    )


@pytest.mark.parametrize(
    ("code", "stop"),
    [
        ("fs.writeFileSync('DATA/app.db', '')", "write to DATA/app.db"),
        ("await fsp.appendFile(new URL('file://DATA/app.db'), 'x')", "write to DATA/app.db"),
        ("fs.createWriteStream('DATA/app.db')", "write to DATA/app.db"),
        ("await fsp.open('DATA/app.db', 'r+')", "write to DATA/app.db"),
        ("fs.openSync('DATA/app.db', fs.constants.O_TRUNC)", "write to DATA/app.db"),
        ("rmSync('DATA', { recursive: true })", "remove DATA"),
        ("fs.unlink('DATA/app.db', () => {})", "remove DATA/app.db"),
        ("await fsp.rename('DATA/app.db', 'DATA/new')", "rename DATA/app.db"),
        ("fs.truncateSync('DATA/app.db')", "truncate DATA/app.db"),
        ("fs.copyFileSync('DATA/app.db', 'DATA/new')", "copy DATA/app.db"),
        ("fs.chmodSync('DATA/app.db', 0)", "change the permissions of DATA/app.db"),
        (
            "await (await fsp.open('DATA/app.db')).chmod(0)",
            "change the permissions of an open file",
        ),
        ("fs.mkdirSync('DATA/new')", "create DATA/new"),
    ],
)
@pytest.mark.slow
def test_node_is_stopped_before_it_changes_a_file(judge, write, node_packages, data, code, stop):
    verdict = judge(write(NODE.format(code.replace("DATA", str(data))), "mine.mjs"))
    assert verdict.verdict == "unknown"
    assert verdict.detail.startswith(
        f"mine.mjs, line 3: tries to {stop}. ".replace("DATA", str(data))
    )


@pytest.mark.parametrize(
    ("name", "code", "stop"),
    [
        ("mine.py", "os.kill(os.getpid(), 0)", "sends a signal"),
        ("mine.py", "multiprocessing.get_context('spawn').Process().start()", "another program"),
        ("mine.mjs", "process.kill(process.pid, 0)", "sends a signal"),
        ("mine.mjs", "(await import('child_process')).execSync('true')", "another program"),
        ("mine.mjs", "new (await import('worker_threads')).Worker('', {eval: true})", "thread"),
    ],
)
@pytest.mark.slow
def test_other_processes_are_out_of_reach(judge, write, node_packages, name, code, stop):
    detail = judge(write((PYTHON if name == "mine.py" else NODE).format(code), name)).detail
    assert detail.startswith(f"{name}, line 3: ")
    assert stop in detail


@pytest.mark.parametrize(
    ("name", "main", "neighbour"),
    [
        ("app.py", "import storage", "import shutil\nshutil.move('DATA/app.db', 'DATA/new')"),
        (
            "app.mjs",
            "import './storage.mjs'",
            "import fs from 'fs'\nfs.renameSync('DATA/app.db', 'new')",
        ),
        (
            "app.ts",
            "import './storage.ts'",
            "import fs from 'fs'\nfs.renameSync('DATA/app.db', 'new')",
        ),
    ],
    ids=["py", "mjs", "ts"],
)
@pytest.mark.slow
def test_an_apps_stop_names_the_users_own_module(
    judge, write, node_packages, data, name, main, neighbour
):
    storage = write(neighbour.replace("DATA", str(data)), name.replace("app", "é dir/storage"))
    app = write(main, f"é dir/{name}")
    detail = judge(App(f"{app}:app" if name == "app.py" else str(app), Route())).detail
    assert detail.startswith(
        f"{storage}, line 2: tries to rename {data}/app.db. With --app, an audit changes"
    )


def test_what_changes_nothing_is_allowed(in_lab, write, data):
    program = Program.read(
        write(f"""
            import os, socket, sqlite3
            os.makedirs({str(data)!r}, exist_ok=True)
            open(os.devnull, "w").write("x")
            sqlite3.connect(":memory:")
            statsd = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
            assert open({str(data / "app.db")!r}).read() == "orders"
            def allow(redis): pass
        """)
    )
    assert in_lab(lambda lab: lab.inspect(program))["allow"] == 1


def test_a_socket_is_stopped_with_its_address(judge, write, service):
    family, kind, address = service
    use = f"sendto(b'x', {address!r})" if kind == socket.SOCK_DGRAM else f"connect({address!r})"
    detail = judge(write(PYTHON.format(f"socket.socket({family}, {kind}).{use}"))).detail
    assert f"line 3: opens a connection of its own, to {in_words(address)}." in detail


@pytest.mark.slow
def test_so_is_a_socket_in_node(judge, write, node_packages, service):
    _, kind, address = service
    where = repr(address) if isinstance(address, str) else f"{address[1]}, '127.0.0.1'"
    code = f"(await import('net')).connect({where})"
    if kind == socket.SOCK_DGRAM:
        code = f"(await import('dgram')).createSocket('udp4').send('x', {where})"
    detail = judge(write(NODE.format(code), "mine.mjs")).detail
    assert f"line 3: opens a connection of its own, to {in_words(address)}." in detail


@pytest.mark.parametrize("service", ["tcp"], indirect=True)
@pytest.mark.parametrize("run", ["uvloop.run", "uvloop.new_event_loop().run_until_complete"])
def test_uvloop_has_no_way_round_the_guard(judge, write, service, run):
    path = write(f"""
        import asyncio, uvloop
        async def warm_up(): await asyncio.open_connection(*{service[2]})
        {run}(warm_up())
    """)
    assert (
        f"line 2: opens a connection of its own, to {in_words(service[2])}." in judge(path).detail
    )


def test_an_event_loop_that_the_lab_does_not_know_is_stopped(judge, write):
    write("import asyncio\nclass Loop(asyncio.AbstractEventLoop): pass", "fastloop.py")
    detail = judge(write("import fastloop\nfastloop.Loop()")).detail
    assert detail.startswith("mine.py, line 2: starts an event loop of fastloop")


def native_result(lab, write, code):
    """Gives what a C function returned in a server, and errno."""
    source = f"""
        import ctypes
        libc = ctypes.CDLL(None, use_errno=True)
        def run(redis): return [{code}, ctypes.get_errno()]
    """
    server = lab.server(Program.read(write(source)))
    call = server.start("run")
    server.finish()
    return call.value


@needs_landlock
@pytest.mark.parametrize(
    "code",
    [
        f"libc.open(b'DATA/app.db', {os.O_WRONLY})",
        f"libc.open(b'DATA/new', {os.O_CREAT}, 0o600)",
        "libc.unlink(b'DATA/app.db')",
        "libc.rmdir(b'DATA/empty')",
        "libc.rename(b'DATA/app.db', b'DATA/new')",
        "libc.truncate(b'DATA/app.db', ctypes.c_long(0))",
        "libc.chmod(b'DATA/app.db', 0)",
        "libc.utimes(b'DATA/app.db', None)",
    ],
)
def test_the_kernel_refuses_native_code_a_change(lab, write, data, code):
    assert native_result(lab, write, code.replace("DATA", str(data))) == [-1, errno.EACCES]


@needs_landlock
def test_the_kernel_refuses_native_code_a_connection(lab, write, service):
    family, kind, address = service
    raw = family.to_bytes(2, sys.byteorder)
    if isinstance(address, str):
        raw += address.encode()
    else:
        raw += address[1].to_bytes(2, "big") + socket.inet_aton(address[0]) + bytes(8)
    connect = f"libc.connect(s, {raw!r}, {len(raw)})"
    code = f"-1 if (s := libc.socket({family}, {kind}, 0)) < 0 else {connect}"
    assert native_result(lab, write, code) == [-1, errno.EACCES]


@needs_landlock
def test_the_kernel_refuses_node_a_change_that_goes_round_the_guards(
    lab, write, node_packages, data
):
    source = f"export const run = () => process.report.writeReport('{data}/app.db')"
    server = lab.server(Program.read(write(source, "mine.mjs")))
    call = server.start("run")
    server.finish()
    assert (call.error, call.value) == (None, "")  # Node gives the file's name if it could write


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("mine.py", "globals()['kept'] = b'x' * 1_500_000_000"),
        ("mine.py", "globals().setdefault('kept', []).append(b'x' * 250_000_000)"),
        ("mine.mjs", "globalThis.kept = Buffer.alloc(1.5e9, 1)"),
    ],
    ids=["at once", "in each request", "node"],
)
@pytest.mark.slow
def test_a_server_may_use_1_gb_of_memory(judge, write, node_packages, name, code):
    verdict = judge(write((PYTHON if name == "mine.py" else NODE).format(code), name))
    assert (verdict.verdict, verdict.detail) == (
        "unknown",
        f"{name}: the server used more than 1 GB of memory",
    )
