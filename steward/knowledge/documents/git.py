"""Git, run with no shell, no prompt and a deadline. No hook, filter or submodule is involved."""

import os
import re
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from memory.errors import InputTooLarge, InvalidInput, NotFound, SourceRefused, Unavailable
from memory.fetching import Access, web_url, without_secrets
from steward.knowledge.documents.archives import unpack_tar

MAX_REPOSITORY_BYTES = 1_000_000_000
LOCAL_SECONDS = 10

_SCP_FORM = re.compile(r"\w[\w.-]*@\w[\w.-]*:[^:\s-]\S*")
_SSH_OR_GIT = re.compile(r"(?:ssh|git)://[\w\[]\S*")
_REPOSITORY_URL = re.compile(
    r"(?:git|ssh|git\+\w+)://.*|https?://[^?#]*\.git/?"
    r"|https://(?:[^/@]*@)?(?:github\.com|gitlab\.com|bitbucket\.org|codeberg\.org)/[^/]+/[^/]+/?",
    re.IGNORECASE,
)
_COMMAND = ("git", "-c", "core.fsmonitor=false", "-c", "http.followRedirects=false")
# Projects often leave their docs out of release archives, and filters run programs.
_ATTRIBUTES = "* -export-ignore -export-subst -filter -text -ident\n"


def is_repository_url(location: str) -> bool:
    return bool(_SCP_FORM.fullmatch(location) or _REPOSITORY_URL.fullmatch(location))


def _checked_remote(repository: Path | str, access: Access) -> str:
    """The URL to give Git, if the caller may reach it."""
    url = repository.as_uri() if isinstance(repository, Path) else repository.removeprefix("git+")
    if url.lower().startswith(("http://", "https://")):
        parsed = web_url(url)
        access.check_host(parsed.host, parsed.port)
        return str(parsed)
    # ssh would use the server's keys, and a local repository can borrow any other's objects.
    if access.keyed:
        raise SourceRefused("With an API key, a Git repository must have an http or https URL.")
    if isinstance(repository, Path) or _SCP_FORM.fullmatch(url) or _SSH_OR_GIT.fullmatch(url):
        return url
    raise InvalidInput(f"{without_secrets(url)} is not an https, http, ssh or git URL.")


def export(
    repository: Path | str, ref: str, path: str, folder: Path, access: Access, seconds: float
) -> str:
    """Writes `path` as it is at `ref` under `folder`, and returns the commit."""
    remote = _checked_remote(repository, access)
    name = without_secrets(remote)
    with TemporaryDirectory(dir=folder.parent) as temporary:
        git = _Git(Path(temporary), access, seconds, name)
        git.run("init", "--quiet", "--bare", "--template=")
        (git.folder / "info").mkdir()
        (git.folder / "info" / "attributes").write_text(_ATTRIBUTES)
        fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc")
        try:
            git.run(*fetch, "--depth=1", "--", remote, ref or "HEAD", watched=True)
        except Unavailable as error:
            # A repository on a plain file server can only be fetched whole.
            if "does not support shallow" not in str(error):
                raise
            git.run(*fetch, "--", remote, ref or "HEAD", watched=True)
        commit = git.run("rev-parse", "--verify", "FETCH_HEAD^{commit}")
        if not git.run("ls-tree", "--name-only", commit, "--", path):
            raise NotFound(f"{name} has no {path!r} at {ref or 'HEAD'}.")
        git.run("archive", "--format=tar", "--output=tree.tar", commit, "--", path, watched=True)
        with (git.folder / "tree.tar").open("rb") as tree:
            unpack_tar(tree, folder, name)
    return commit


def commit_of(path: Path, access: Access) -> str:
    """The commit of a working tree, with "-dirty" if `path` differs from it. Or else nothing."""
    folder, inner = (path, ".") if path.is_dir() else (path.parent, path.name)
    git = _Git(folder, access, LOCAL_SECONDS, str(path))
    try:
        if not git.run("ls-tree", "--name-only", "HEAD", "--", inner):
            return ""
        commit = git.run("rev-parse", "--verify", "HEAD")
        # Comparing files may run the repository's own filters, which only the owner's may do.
        changed = not access.keyed and git.run("status", "--porcelain", "--", inner)
    except Unavailable:
        return ""
    return f"{commit}-dirty" if changed else commit


class _Git:
    def __init__(self, folder: Path, access: Access, seconds: float, name: str) -> None:
        self.folder = folder
        self._name, self._seconds, self._deadline = name, seconds, time.monotonic() + seconds
        self._environment = _environment(access)

    def run(self, *arguments: str, watched: bool = False) -> str:
        """The start of the output. A `watched` command is stopped if the folder grows too large."""
        with TemporaryFile() as output, TemporaryFile() as errors:
            try:
                # A session of its own has no terminal on which ssh could ask.
                process = subprocess.Popen(
                    [*_COMMAND, *arguments],
                    cwd=self.folder,
                    env=self._environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=errors,
                    start_new_session=True,
                )
            except OSError as error:
                raise Unavailable(f"Cannot run git: {error.strerror}. Is it installed?") from error
            if self._wait(process, watched):
                raise Unavailable(f"Git cannot fetch {self._name}: {_cause(_start_of(errors))}")
            return _start_of(output)

    def _wait(self, process: subprocess.Popen[bytes], watched: bool) -> int:
        try:
            while time.monotonic() < self._deadline:
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(0.2)
                if watched and _bytes_in(self.folder) > MAX_REPOSITORY_BYTES:
                    raise InputTooLarge(f"{self._name} is over {MAX_REPOSITORY_BYTES:,} bytes.")
            raise Unavailable(f"Git did not fetch {self._name} within {self._seconds:g} s.")
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()


def _environment(access: Access) -> dict[str, str]:
    """The owner's credentials serve the owner, and never a caller with a key."""
    if access.keyed:
        kept = re.compile(r"PATH|GIT_SSL_CA.*|SSL_CERT_.*|.*_PROXY", re.IGNORECASE)
        own = {"HOME": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ALLOW_PROTOCOL": "https:http"}
    else:
        # A Git hook that starts the server passes on variables that name its own repository.
        kept = re.compile(r"(?!GIT_).*|GIT_(?:SSH|SSL|CONFIG_).*")
        own = {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file"}
    return {
        **{name: value for name, value in os.environ.items() if kept.fullmatch(name)},
        **own,
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_ASKPASS": "",
        "SSH_ASKPASS_REQUIRE": "never",
        "GCM_INTERACTIVE": "never",
        "GIT_LITERAL_PATHSPECS": "1",
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_NO_LAZY_FETCH": "1",
        "LC_ALL": "C",
    }


def _start_of(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(2000).decode(errors="replace").strip()


def _cause(errors: str) -> str:
    cause = " ".join(errors.replace("fatal: ", "").split())
    return re.sub(r"\w+://[^\s']+", lambda url: without_secrets(url[0]), cause)


def _bytes_in(folder: Path) -> int:
    total = 0
    for parent, _, files in os.walk(folder):
        for file in files:
            with suppress(FileNotFoundError):
                total += Path(parent, file).stat().st_size
    return total
