"""Why a term is in a model, or is not."""

from typing import Any

import numpy as np

from scopstats.api.finding import Finding
from scopstats.api.problem import Problem
from scopstats.errors import ScopError, counted
from scopstats.formula import terms as algebra
from scopstats.formula.atoms import Derived
from scopstats.formula.terms import Term
from scopstats.inference.tails import p_value
from scopstats.results.explanation import Explanation
from scopstats.search import evidence
from scopstats.search.aliases import alias_reasons


def explain(text: str, problem: Problem, finding: Finding) -> Explanation:
    path, base = finding.path, problem.base
    term = _one_term(text, problem, finding)
    label, role = path.space.label(term), path.roles.get(term)
    reasons = [base.skipped[atom] for atom in term if atom in base.skipped]
    if reasons or path.space.width(term) > base.max_width:
        reason = reasons[0] if reasons else f"more than {base.max_width:,} columns"
        return Explanation(label, "skipped", f"It could not be tested: {reason}.")
    if finding.shape:
        trials = [t for t in [finding.shape.best_move(term)] if t]
    else:
        trials = evidence.trials_of(path, term)
    verdict = finding.hearing(term)
    rival = None if role or finding.shape else evidence.rival_of(path, term)
    facts: dict[str, Any] = {
        "p_value": float(p_value(verdict.log_p)) if verdict else np.nan,
        "threshold": verdict.threshold if verdict else np.nan,
    }
    if rival:
        facts["rival"] = path.space.label(rival.term)
        facts["correlation"], facts["p_without_rival"] = rival[1:]
    is_tried = trials or verdict
    if is_tried and not role and all(trial.is_aliased[0] for trial in trials):
        columns = path.space.columns(term)[None]
        reason = alias_reasons(path, columns)[0] or "alias of the model's terms"
        text = f"It adds nothing to the model: {reason}."
        return Explanation(label, "aliased", text, **facts)
    if trials:
        rows, facts["p_without_rows"] = evidence.decisive_rows(trials[-1])
        facts["rows"] = problem.row_labels(rows)
        codes = base.codes.get(term[0]) if len(term) == 1 else None
        facts["tests"] = evidence.every_test(trials, codes)
    status = role or ("rejected" if verdict else "not a candidate")
    passes = bool(verdict and verdict.passes)
    return Explanation(label, status, _sentence(term, status, passes, finding), **facts)


def _one_term(text: str, problem: Problem, finding: Finding) -> Term:
    path = finding.path
    known = {path.space.label(term): term for term in path.roles}
    atoms = enumerate(problem.base.atoms)
    known |= {atom.label: (i,) for i, atom in atoms if isinstance(atom, Derived)}
    if isinstance(text, str) and text in known:
        return known[text]
    terms = problem.parsed(text, "The term")
    if len(terms) != 1:
        raise ScopError(
            f"explain() takes one term, such as 'a' or 'a:b'; {text!r} has "
            f"{counted(len(terms), 'term')}."
        )
    term = algebra.as_tuple(terms[0])
    if len(term) > 1:
        if finding.shape:
            raise ScopError("A nonlinear search selects variables. Name one of them.")
        if problem.options.hierarchy == "none":
            problem.base.uncentre(np.array([a for a in term if problem.base.width[a]]))
    return term


def _sentence(term: Term, status: str, passes: bool, finding: Finding) -> str:
    path = finding.path
    if status == "kept":
        return "It is in the model because keep= asks for it."
    if status == "parent":
        own = "It would also pass" if passes else "It would not pass"
        return f"It came in with a product that needs it. {own} on its own merit."
    if status == "selected":
        later = "It passed when it entered, but would not pass beside the later terms."
        return "It is in the model on its own merit." if passes else later
    if status == "not a candidate":
        return "The search was never offered it."
    if path.hierarchy == "strict" and path.missing_parents(term):
        return "Under hierarchy='strict' it cannot enter before its lower-order terms."
    if not passes:
        return "It does not pass the threshold beside the terms of the model."
    reason = path.stop_reason or "it was not offered again to the final model"
    return f"It would pass now, but the search had ended: {reason}."
