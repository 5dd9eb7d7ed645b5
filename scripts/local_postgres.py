"""Starts a throwaway PostgreSQL with pgvector, from conda-forge.

`python scripts/local_postgres.py COMMAND...` runs a command with the address in CINCE_POSTGRES_URL.
If that variable is set already, its database is used and nothing is started.
"""

import os
import pwd
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

VARIABLE = "CINCE_POSTGRES_URL"
PORT = 5432  # It only names the socket file.


@contextmanager
def database() -> Iterator[str]:
    """Yield a database's address. The server listens only on a socket in a private folder."""
    if os.environ.get(VARIABLE):
        yield os.environ[VARIABLE].replace("postgresql+psycopg://", "postgresql://")
        return
    # PostgreSQL refuses to run as root, and its user may be unable to read our home or the clone.
    with TemporaryDirectory(prefix="cince-postgres-", dir="/tmp") as scratch:
        programs = install_postgres(Path(scratch, "programs"))
        with running_server(programs, Path(scratch, "data")) as address:
            yield address


def install_postgres(prefix: Path) -> Path:
    """Install PostgreSQL and pgvector under `prefix`, and return the folder of their programs."""
    if not shutil.which("micromamba"):
        raise FileNotFoundError(
            f"Install micromamba, which fetches PostgreSQL, or set {VARIABLE} to a database with pgvector, "
            "such as postgresql://USER:PASSWORD@HOST/NAME."
        )
    create = ["micromamba", "create", "-qy", "-p", str(prefix), "--override-channels", "-c", "conda-forge"]
    subprocess.run([*create, "postgresql", "pgvector>=0.8"], check=True, umask=0o022)
    return prefix / "bin"


@contextmanager
def running_server(programs: Path, data: Path) -> Iterator[str]:
    """Create a database in the new folder `data`, and yield its address while its server runs."""
    data.mkdir(mode=0o700)
    server_user = hand_to_nobody(data) if os.geteuid() == 0 else {}

    def run(program: str, *arguments: str | Path) -> None:
        command = [programs / program, "--pgdata", data, *arguments]
        subprocess.run(command, check=True, cwd=data.parent, stdout=subprocess.DEVNULL, **server_user)

    run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
    server_options = f"-h '' -k {data} -p {PORT} -F"  # No TCP, a socket in `data`, and no fsync.
    run("pg_ctl", "--log", data / "log", "--options", server_options, "start")
    try:
        yield f"postgresql://postgres@/postgres?host={data}&port={PORT}"
    finally:
        run("pg_ctl", "--mode=immediate", "stop")


def hand_to_nobody(folder: Path) -> dict[str, Any]:
    """Give the folder to the user `nobody`, and return the options that run a subprocess as that user."""
    nobody = pwd.getpwnam("nobody")
    folder.parent.chmod(0o711)
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


if __name__ == "__main__":
    with database() as url:
        status = subprocess.run(sys.argv[1:], env={**os.environ, VARIABLE: url}).returncode
    sys.exit(status)
