"""How the report words each rule and test."""

from scopstats.inference.catalogue import NamedTest
from scopstats.multitest.rules import Rule

_TESTS = {
    "robust": "robust: the F test, checked by a leave-one-out sandwich",
    "classical": "classical",
    "white": "White's sandwich, on the residuals of the step before",
    "rank": "score test on the ranks of the residuals",
    "bennett": "Bennett's bound",
    "saddlepoint": "logistic score test with saddlepoint tails",
}


def rule_text(rule: Rule, level: float) -> str:
    return {
        "bonferroni": f"Bonferroni at {level:g}",
        "adaptive": f"adaptive at {level:g}",
        "ric": "risk inflation criterion",
        "fixed": f"a fixed level of {level:g}",
    }[rule.name]


def text_of_test(test: NamedTest) -> str:
    return _TESTS[test.name]


def chance_note(level: float, n_tests: int) -> str:
    expected = level * n_tests
    about = f"{expected:,.0f}" if expected >= 10 else f"{expected:.2g}"
    return (
        f"This rule does not control false selections: of {n_tests:,} candidates, "
        f"expect about {about} to pass by chance alone, and more as the fit grows."
    )
