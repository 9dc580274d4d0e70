"""The add-and-delete loop that `scop` and `stepwise` share."""

from scopstats.formula.terms import Term
from scopstats.multitest.rules import Rule
from scopstats.search.judges import Judge
from scopstats.search.path import Verdict


def add_and_delete(judge: Judge, rule: Rule, direction: str = "both") -> None:
    """Add the best term and delete the worst, until neither can be done.

    While terms are entering only the weakest is retested. The search ends only
    after every one of them has been.
    """
    while True:
        added = direction != "backward" and _add(judge, rule)
        deleted = direction != "forward" and _delete(judge, rule, thorough=not added)
        if not (added or deleted or (direction != "forward" and _demote(judge, rule))):
            break


def hearing(judge: Judge, rule: Rule, term: Term) -> Verdict | None:
    """The verdict on any candidate once the search has ended."""
    path, size = judge.path, len(judge.path.selected)
    if path.space.index(term) is None:
        return None
    is_selected = path.roles.get(term) == "selected"
    return judge.hearing(
        term, rule.stay_level(size) if is_selected else rule.entry_level(size)
    )


def _add(judge: Judge, rule: Rule) -> bool:
    path = judge.path
    path.stop_reason, path.nearest_miss = path.obstacle(), None
    if path.stop_reason:
        return False
    while best := judge.best_candidate(rule.entry_level(len(path.selected))):
        if not best.passes:
            path.nearest_miss = best
            return False
        if path.add(best):
            return True
    return False


def _delete(judge: Judge, rule: Rule, thorough: bool) -> bool:
    path = judge.path
    worst = judge.worst_term(rule.stay_level(max(len(path.selected), 1)), thorough)
    if worst is None:
        return False
    path.drop(
        worst, lambda term: judge.retest(term, rule.entry_level(len(path.selected)))
    )
    return True


def _demote(judge: Judge, rule: Rule) -> bool:
    """Parents do not count as selected, so the rest must then meet a stricter level."""
    level = rule.stay_level(max(len(judge.path.selected), 1))
    return judge.path.demote_untested(lambda term: judge.retest(term, level))
