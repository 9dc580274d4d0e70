"""The distributions of the response, a file each."""

from scopstats.families.family import Family
from scopstats.plugins import classes_in

FAMILIES: dict[str, Family] = {k.name: k() for k in classes_in(__name__, Family)}
LEAST_SQUARES = FAMILIES["gaussian"]
FOR_EVENTS = FAMILIES["binomial"]
