"""Rules in gitignore syntax, from a file or from the command line. Paths are relative to the root of the walk."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from oce.client.errors import OceError
from oce.contract.admission.exclusions import file_exclusion
from oce.contract.decoding import NotText, decode_text
from oce.contract.globs import Glob, between_slashes


class RuleBase(NamedTuple):
    """The folder that rules are relative to: `below` the root, or an ancestor from which `above` leads to the root."""

    below: str = ""
    above: str = ""

    def relative(self, path: str) -> str:
        return self.above + path.removeprefix(self.below)

    def name(self, file: str) -> str:
        return "../" * self.above.count("/") + self.below + file


class Rule(NamedTuple):
    glob: Glob
    negated: bool
    base: RuleBase
    label: str

    def matches(self, path: str) -> bool:
        return self.glob.matches(self.base.relative(path))

    def reaches(self, path: str) -> bool:
        """Whether it covers this path, or may cover something in it."""
        relative = self.base.relative(path)
        return self.glob.covers(relative) or (path.endswith("/") and self.glob.may_match_below(relative))

    def names_folder(self, path: str, *, wildcards: bool) -> bool:
        """Whether the rule names this folder: `a/b/*.c` names `a` and `a/b`; `src/**` does not name `src/lib`."""
        name = path[:-1].rpartition("/")[2]
        segments = self.glob.segments
        last_specific = max((depth for depth, segment in enumerate(segments) if not segment.is_wildcard), default=-1)
        return any(
            (segment.is_literal or (wildcards and depth == last_specific and not self._is_file_type(depth)))
            and segment.matches(name)
            and self.glob.prefix_matches(self.base.relative(path), depth)
            for depth, segment in enumerate(segments)
        )

    def names_file(self, path: str, *, wildcards: bool) -> bool:
        """Whether the rule names this file. `*.min.js` names bundles even without `wildcards`: it can mean no other."""
        last = self.glob.segments[-1]
        specific = last.is_literal or (wildcards and not last.is_wildcard) or file_exclusion(last.text) is not None
        return specific and self.matches(path)

    def _is_file_type(self, depth: int) -> bool:
        return depth == len(self.glob.segments) - 1 and not self.glob.folders_only


Rules = Sequence[Rule]
"""Rules by precedence: the last line of the nearest file comes first."""


def parse_rules(lines: Iterable[str], source: str, base: RuleBase, *, strict: bool) -> Rules:
    rules = []
    for line in filter(str.strip, lines):
        try:
            rules.append(Rule(Glob(line.removeprefix("!")), line[0] == "!", base, f"{source}: {line.strip()}"))
        except ValueError:
            if strict:
                raise OceError(f"{source}: {line!r} is not a valid pattern. Use gitignore syntax.") from None
    return rules[::-1]


def parse_ignore_file(text: str, source: str, base: RuleBase, *, strict: bool) -> Rules:
    return parse_rules((line for line in text.split("\n") if not line.startswith("#")), source, base, strict=strict)


def option_rules(patterns: Iterable[str], flag: str) -> Rules:
    return parse_rules(patterns, flag, RuleBase(), strict=True)


def read_rules(file: Path, base: RuleBase, *, strict: bool, source: str = "") -> Rules:
    try:
        text = decode_text(file.read_bytes())
    except (OSError, NotText) as error:
        reason = getattr(error, "strerror", error)
        raise OceError(f"Cannot read {file} ({reason}), so what it hides is unknown. Repair or remove it.") from None
    return parse_ignore_file(text, source or base.name(file.name), base, strict=strict)


def deciding_rule(rules: Rules, path: str) -> Rule | None:
    if not rules:
        return None
    name = between_slashes(path.rstrip("/").rpartition("/")[2])
    return next((rule for rule in rules if rule.glob.literal in name and rule.matches(path)), None)


def excluding_rule(rules: Rules, path: str) -> Rule | None:
    """The rule that excludes the path itself, if any. Its parent folders are not checked."""
    rule = deciding_rule(rules, path)
    return None if rule is None or rule.negated else rule
