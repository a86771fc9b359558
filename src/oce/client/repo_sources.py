"""The folder or git URL behind each named repo. Stored locally, so that no server can choose what a client reads."""

import hashlib
import json
import os
import re
import shutil
import stat
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock

from oce.client.errors import OceError
from oce.client.git import GitFailed, git_output, run_git
from oce.contract.blobs import well_formed
from oce.contract.data_dir import DataDir, write_private

# scheme://..., or the [user@]host:path of scp. One letter before a colon is a drive.
_GIT_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://.+|([^/\\:@]+@)?[A-Za-z0-9][A-Za-z0-9._-]+:[^:].*")
_SHORT_HASH = re.compile(r"[0-9a-f]{7,39}")
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")
# Git LFS would look for a remote to download from. What it stores is large or binary, so its pointers will do.
_WITHOUT_LFS = ("filter.lfs.process=", "filter.lfs.smudge=", "filter.lfs.clean=", "filter.lfs.required=false")
_OBJECT_FORMATS = {40: "sha1", 64: "sha256"}


@dataclass(frozen=True)
class RepoSource:
    folder: str
    url: str = ""
    """If set, the folder is our clone of it."""
    ref: str = ""

    @property
    def location(self) -> str:
        """The URL without credentials, or the folder: what the server stores as the repo's source."""
        return without_credentials(self.url) or well_formed(self.folder)


class SourceStore:
    def __init__(self, data: DataDir, server: str) -> None:
        self._data = data
        self._server = server

    def find(self, name: str) -> RepoSource | None:
        try:
            return RepoSource(**json.loads(self._record_file(name).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def save(self, name: str, source: RepoSource) -> None:
        self._create_folder()
        write_private(self._record_file(name), json.dumps(asdict(source)))
        if not source.url:
            self._remove_clone(name)

    def remove(self, name: str) -> None:
        self._record_file(name).unlink(missing_ok=True)
        self._remove_clone(name)

    def fetch(self, name: str, url: str, ref: str) -> RepoSource:
        """Make or update the clone. Its configuration names no remote, so holds no password."""
        clone = self._clone_folder(name)
        self._create_folder()
        with FileLock(clone.with_suffix(".lock")):
            is_new = not clone.exists()
            clone.mkdir(exist_ok=True)
            try:
                self._fetch_objects(name, url, ref or "HEAD")
                git_output(clone, "checkout", "--quiet", "--force", "--detach", "FETCH_HEAD", settings=_WITHOUT_LFS)
            except GitFailed as failure:
                if is_new:
                    self._remove_clone(name)
                problem = f"Cannot fetch {url}: {failure.reason.rstrip('.')}."
                remedy = "Check the URL, the ref and your access."
                if _SHORT_HASH.fullmatch(ref):
                    remedy += " Git fetches a commit only by its full hash."
                raise OceError(f"{without_credentials(problem)} {remedy}") from None
        return RepoSource(str(clone), url, ref)

    def _fetch_objects(self, name: str, url: str, ref: str) -> None:
        """Fetch into the clone, which is made anew if the remote names its objects by another hash."""
        clone = self._clone_folder(name)
        fetch = ("fetch", "--quiet", "--no-tags", "--", url, ref)
        if not (clone / ".git/objects").is_dir():  # on some versions of git, a second `init` breaks a SHA-256 clone
            git_output(clone, "init", "--quiet")
        try:
            git_output(clone, *fetch)
        except GitFailed:
            listed = run_git(clone, "ls-remote", "--", url, "HEAD", ref) or b""
            wanted = _OBJECT_FORMATS.get(len(listed.partition(b"\t")[0]))
            if not wanted or wanted == git_output(clone, "rev-parse", "--show-object-format").decode().strip():
                raise
            self._remove_clone(name)
            clone.mkdir()
            git_output(clone, "init", "--quiet", f"--object-format={wanted}")
            git_output(clone, *fetch)

    def _create_folder(self) -> None:
        self._data.create()
        self._data.repos.mkdir(mode=0o700, exist_ok=True)

    def _clone_folder(self, name: str) -> Path:
        return self._data.repos / hashlib.sha256(os.fsencode(f"{self._server}\n{name}")).hexdigest()[:20]

    def _record_file(self, name: str) -> Path:
        return self._clone_folder(name).with_suffix(".json")

    def _remove_clone(self, name: str) -> None:
        clone = self._clone_folder(name)
        if clone.exists():
            for pack in clone.glob(".git/objects/**/*"):  # Windows removes no read-only file
                pack.chmod(pack.stat().st_mode | stat.S_IWUSR)
            shutil.rmtree(clone)


def is_git_url(source: str) -> bool:
    return bool(_GIT_URL.fullmatch(source)) and not os.path.lexists(source)


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub("", text)


def head_commit(folder: Path) -> str:
    return (run_git(folder, "rev-parse", "--verify", "--quiet", "HEAD") or b"").decode().strip()


def remote_url(folder: Path) -> str:
    url = (run_git(folder, "config", "--get", "remote.origin.url") or b"").decode(errors="replace")
    return without_credentials(url.strip())
