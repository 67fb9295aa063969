"""Knowing a rewrite rule of one run again in another, although its line may have moved."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property

from tracedb.analysis.diff.sides import Member
from tracedb.model.rules import RewriteRule, rule_counts, rule_effects, rules_of
from tracedb.query.result import Row

# Lining a file's rules up takes a step for each pair of them.
_MOST_PAIRS = 250_000
_SAME_LINE = 0.1


class RuleKeys:
    """`key[0][id]` is the number of a rule of A, and `key[1][id]` of a rule of B. Equal numbers are one rule."""

    def __init__(self, a: Member, b: Member) -> None:
        self._members = a, b
        self._rules = [rules_of(member.engine.connection, member.run.id) for member in (a, b)]
        self.key: list[dict[int, int]] = [{}, {}]
        # Each number's rule, as B has it where B does.
        self.rule: list[RewriteRule] = []
        self._join(lambda rule: rule.text and (rule.file or rule.name, rule.text))
        self._join(lambda rule: rule.file and rule.text)  # moved to another file
        self._join(lambda rule: None if rule.file else rule.name)
        self.guessed = self._join_by_position()
        for keys, rules in zip(self.key, self._rules, strict=True):
            keys |= {rule.id: self._number(rule) for rule in rules if rule.id not in keys}

    @cached_property
    def one_sided(self) -> set[int]:
        """The rules that never fired in one of the runs."""
        return {key for key, counts in self._counts.items() if not all(counts)}

    def rows(self) -> list[Row]:
        """The rules that fired more or less often in the whole runs, if both have rules."""
        return self.differing(self._counts) if all(self._rules) else []

    def differing(self, counts: dict[int, list[int]], first: int | None = None) -> list[Row]:
        """Those that only one side has come first, and then the largest changes."""

        def rank(key: int) -> tuple[bool, bool, bool, int]:
            return key != first, key not in self.one_sided, all(counts[key]), -abs(counts[key][1] - counts[key][0])

        return [
            {"rule": self.rule[key].name, "a": counts[key][0], "b": counts[key][1], "rule_text": self.rule[key].text}
            for key in sorted(counts, key=rank)
            if counts[key][0] != counts[key][1] or key == first
        ]

    def named_by_side(self, rows: Sequence[Row]) -> list[Row]:
        """Rows of `differing`, with the rule's name in each run, as it can move. None where it never fired."""
        names = [{keys[rule.id]: rule.name for rule in own} for keys, own in zip(self.key, self._rules, strict=True)]
        numbers = {(rule.name, rule.text): key for key, rule in enumerate(self.rule)}
        keys = (numbers[row["rule"], row["rule_text"]] for row in rows)
        return [
            row | {"a_rule": names[0].get(key), "b_rule": names[1].get(key)}
            for row, key in zip(rows, keys, strict=True)
        ]

    @cached_property
    def _counts(self) -> dict[int, list[int]]:
        counts: defaultdict[int, list[int]] = defaultdict(lambda: [0, 0])
        for side, member in enumerate(self._members):
            for rule_id, count in rule_counts(member.engine.connection, member.run.id).items():
                counts[self.key[side][rule_id]][side] += count
        return counts

    def _number(self, rule: RewriteRule) -> int:
        self.rule.append(rule)
        return len(self.rule) - 1

    def _unpaired(self, side: int, by: Callable[[RewriteRule], Hashable]) -> dict[Hashable, list[RewriteRule]]:
        groups = defaultdict(list)
        for rule in self._rules[side]:
            if rule.id not in self.key[side] and (value := by(rule)):
                groups[value].append(rule)
        return groups

    def _pair(self, ours: Sequence[RewriteRule], theirs: Sequence[RewriteRule]) -> None:
        number = self._number(theirs[0] if theirs[0].text or not ours[0].text else ours[0])
        for keys, rules in zip(self.key, (ours, theirs), strict=True):
            keys |= dict.fromkeys((rule.id for rule in rules), number)

    def _join(self, by: Callable[[RewriteRule], Hashable]) -> None:
        theirs = self._unpaired(1, by)
        for value, ours in self._unpaired(0, by).items():
            if value in theirs:
                self._pair(ours, theirs[value])

    def _join_by_position(self) -> bool:
        """Pair the rules whose text a run lacks. Returns whether any of them was taken to have moved."""
        moved = False
        others = self._unpaired(1, lambda rule: rule.file)
        for file, ours in self._unpaired(0, lambda rule: rule.file).items():
            if not (theirs := others.get(file)) or all(rule.text for rule in (*ours, *theirs)):
                continue
            if [x.line for x in ours] == [y.line for y in theirs] or len(ours) * len(theirs) > _MOST_PAIRS:
                by_line = {rule.line: rule for rule in theirs}
                pairs = [(rule, by_line[rule.line]) for rule in ours if rule.line in by_line]
            else:
                pairs = [
                    (ours[i], theirs[j]) for i, j in _lined_up([[self._alike(x, y) for y in theirs] for x in ours])
                ]
            for x, y in pairs:
                self._pair([x], [y])
                moved |= x.line != y.line
        return moved

    @cached_property
    def _effects(self) -> list[dict[int, set[tuple[str, ...]]]]:
        return [rule_effects(member.engine.connection, member.run.id) for member in self._members]

    def _alike(self, ours: RewriteRule, theirs: RewriteRule) -> float:
        first, second = self._effects[0][ours.id], self._effects[1][theirs.id]
        return len(first & second) / max(len(first | second), 1) + _SAME_LINE * (ours.line == theirs.line)


def _lined_up(likeness: list[list[float]]) -> Iterator[tuple[int, int]]:
    """The pairs of a row and a column that keep the order of both, and are the most alike in all."""
    rows, columns = len(likeness), len(likeness[0])
    best = [[0.0] * (columns + 1) for _ in range(rows + 1)]
    for i in range(rows):
        for j in range(columns):
            best[i + 1][j + 1] = max(best[i][j] + likeness[i][j], best[i][j + 1], best[i + 1][j])
    i, j = rows, columns
    while i and j:
        if best[i][j] == best[i - 1][j]:
            i -= 1
        elif best[i][j] == best[i][j - 1]:
            j -= 1
        else:
            i, j = i - 1, j - 1
            yield i, j
