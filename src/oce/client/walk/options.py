"""The user's choices about which files and commits of a tree are indexed."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from oce.client.walk.path_patterns import pattern_for
from oce.client.walk.patterns import option_rules
from oce.contract.commits import DEFAULT_WINDOW_DAYS
from oce.contract.limits import DEFAULT_FILE_BYTES


@dataclass(frozen=True)
class WalkOptions:
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    follow_gitignore: bool = True
    max_file_bytes: int = DEFAULT_FILE_BYTES
    git: bool = True
    git_window_days: int = DEFAULT_WINDOW_DAYS

    def check(self) -> None:
        """Raises for a pattern that is not valid."""
        option_rules(self.include, "--include")
        option_rules(self.exclude, "--exclude")

    def adding(self, root: Path, include: Sequence[str], exclude: Sequence[str]) -> "WalkOptions":
        """These options with more patterns. Earlier ones stay, since they may be what keeps a folder private."""

        def merged(known: Sequence[str], typed: Sequence[str], flag: str) -> tuple[str, ...]:
            new = dict.fromkeys(pattern_for(text, root, flag) for text in typed)
            return (*(pattern for pattern in known if pattern not in new), *new)

        return replace(
            self, include=merged(self.include, include, "--include"), exclude=merged(self.exclude, exclude, "--exclude")
        )

    def as_flags(self) -> str:
        flags = [word for glob in self.include for word in ("--include", glob)]
        flags += (word for glob in self.exclude for word in ("--exclude", glob))
        if not self.follow_gitignore:
            flags.append("--no-follow-gitignore")
        if self.max_file_bytes != DEFAULT_FILE_BYTES:
            flags += ("--max-file-bytes", str(self.max_file_bytes))
        if not self.git:
            flags.append("--no-git")
        if self.git_window_days != DEFAULT_WINDOW_DAYS:
            flags += ("--git-window-days", str(self.git_window_days))
        return shlex.join(flags)
