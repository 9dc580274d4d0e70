"""The ways in which rows can depend on each other, a file each."""

from scopstats.dependence.dependence import Dependence
from scopstats.plugins import classes_in

# By the option that declares each, and names its column.
DEPENDENCES: dict[str, type[Dependence]] = {
    kind.option: kind for kind in classes_in(__name__, Dependence) if kind.option
}
