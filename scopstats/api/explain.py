"""Why a term is in a model, or is not."""

from typing import Any

import numpy as np

from scopstats.api.explanation import Explanation
from scopstats.errors import ScopError, counted, listed
from scopstats.formula import terms as algebra
from scopstats.formula.atoms import Derived
from scopstats.formula.terms import Term
from scopstats.inference.tails import p_value
from scopstats.search import evidence
from scopstats.search.aliases import alias_reasons
from scopstats.search.search import Search


def explain(text: str, search: Search) -> Explanation:
    path, problem, term = search.path, search.problem, _one_term(text, search)
    base = problem.base
    label, role = path.space.label(term), search.roles.get(term)
    reasons = [base.skipped[atom] for atom in term if atom in base.skipped]
    if reasons or path.space.width(term) > base.max_width:
        reason = reasons[0] if reasons else f"more than {base.max_width:,} columns"
        return Explanation(label, "skipped", f"It could not be tested: {reason}.")
    additions, result = search.additions(term), search.test_any(term)
    sets = {own: dict(others) for own, others in search.alternatives.items()}
    sharing = [own for own in sets if own != term and term in sets[own]]
    has_rival = search.takes_products and not role
    rival = evidence.rival_of(path, term, sharing) if has_rival else None
    facts: dict[str, Any] = {
        "p_value": float(p_value(result.log_p)) if result else np.nan,
        "threshold": result.threshold if result else np.nan,
    }
    if rival:
        facts["rival"] = path.space.label(rival.term)
        facts["correlation"], facts["p_without_rival"] = rival[1:]
    is_tried = additions or result
    if is_tried and not role and all(added.is_aliased[0] for added in additions):
        columns = path.space.columns(term)[None]
        reason = alias_reasons(path, columns)[0] or "alias of the model's terms"
        text = f"It adds nothing to the model: {reason}."
        return Explanation(label, "aliased", text, **facts)
    if additions:
        rows, facts["p_without_rows"] = evidence.decisive_rows(additions[-1])
        facts["rows"] = problem.row_labels(rows)
        codes = base.codes.get(term[0]) if len(term) == 1 else None
        facts["tests"] = evidence.every_test(additions, codes)
    status = role or ("rejected" if result else "not a candidate")
    passes = bool(result and result.passes)
    verdict = _sentence(term, status, passes, search)
    if others := [other for other in sets.get(term, {}) if other != term]:
        names = listed(map(path.space.label, others))
        verdict += f" The data cannot tell it from {names}."
    for own in sharing if term not in sets else ():
        verdict += (
            f" The data cannot tell it from {path.space.label(own)} for sure: it has "
            f"{sets[own][term]:.1%} of the weight in that place."
        )
    if not search.fit.outcome.dependence.is_independent:
        verdict += " All the tests allow for the dependence among the rows."
    return Explanation(label, status, verdict, **facts)


def _one_term(text: str, search: Search) -> Term:
    path, problem = search.path, search.problem
    known = {path.space.label(term): term for term in search.roles}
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
        if not search.takes_products:
            raise ScopError("A nonlinear search selects variables. Name one of them.")
        if problem.options.hierarchy == "none":
            problem.base.uncentre(np.array([a for a in term if problem.base.width[a]]))
    return term


def _sentence(term: Term, status: str, passes: bool, search: Search) -> str:
    path = search.path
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
    if not passes and (others := search.stands_in_for(term)):
        names = listed(map(path.space.label, others))
        return (
            f"It looks like a stand-in: beside a curve in {names}, or an allowance for "
            "any missing values there, it is much weaker."
        )
    if not passes:
        return "It does not pass the threshold beside the terms of the model."
    reason = path.stop_reason or "it was not offered again to the final model"
    return f"It would pass now, but the search had ended: {reason}."
