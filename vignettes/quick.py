"""A first analysis: what makes concrete strong?"""

from scopstats import load_dataset, scop

concrete = load_dataset("concrete")
fit = scop("compressive_strength ~ .**2", data=concrete)
print(fit, fit.refit("gam"), sep="\n\n")
