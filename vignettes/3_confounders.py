# %% [markdown]
# # Does quitting smoking add weight?
#
# A US health survey weighed 1,566 smokers in 1971 and again in 1982. `wt82_71` is the
# change in kilograms, and `qsmk` is 1 for those who quit in between. We want the effect
# of that one variable, which is called the *exposure*.

# %%
import matplotlib.pyplot as plt

from scopstats import adjust, load_dataset, scop

nhefs = load_dataset("nhefs")
print(nhefs.groupby("qsmk")[["wt82_71", "age", "smokeintensity"]].mean().round(1))

# %% [markdown]
# Those who quit gained 2.5 kg more. But they were also older, and older people gain
# less. Age is a *confounder*: it moves both the exposure and the response, and so
# distorts their comparison.
#
# ## Why not select the terms?

# %%
fit = scop("wt82_71 ~ .", nhefs)
print(fit.selected, round(fit.params["qsmk"], 2))

# %% [markdown]
# A selection keeps what clearly predicts the response. It may drop a variable that
# predicts it weakly but has much to do with quitting, such as how much a person smoked.
# The exposure then gets the credit, or the blame.
#
# ## Adjusting
#
# `adjust` takes every other term of the formula as a possible confounder. With `.**2`
# those include squares and products, so we need not guess their shapes.

# %%
effect = adjust("wt82_71 ~ .**2", nhefs, exposure="qsmk")
print(effect)

# %% [markdown]
# Quitting goes with about 3.5 kg, a kilogram more than the crude difference. Here the
# rows allow all 52 terms. With more terms than that would bear, `adjust` picks those
# that predict either the exposure or the response.
#
# ## Is it the same for everyone?

# %%
subgroups = adjust("wt82_71 ~ .**2", nhefs, exposure="qsmk", by=["sex", "age"])
print(subgroups.differences.round(2))
subgroups.plot()
plt.show()

# %% [markdown]
# The estimates differ a little, as estimates always do. The tests of those differences
# give no reason to think that the effects do.
#
# ## What not to conclude
#
# This is the effect of quitting only if the survey measured every confounder. Someone
# who quit because of an illness that also cost weight would bias it, and no method
# could tell. And every term that we adjusted for dates from 1971, before anyone quit.
# Appetite in 1980 would not belong: quitting changes it, so adjusting for it would hide
# part of the effect.
