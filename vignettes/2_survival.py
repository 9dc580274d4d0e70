# %% [markdown]
# # Whose cancer will return?
#
# The German Breast Cancer Study Group followed 686 women after surgery. `rfstime` is
# the number of days until the cancer returned, or she died, or the study lost sight of
# her. `status` is 0 in that last case, which is called *censoring*. We want a short
# risk score, and an honest idea of how well it will work on other women.
#
# ## The score
#
# `Surv` on the left asks for a Cox model, as in R.

# %%
import matplotlib.pyplot as plt

from scopstats import load_dataset, scop

gbsg = load_dataset("gbsg")
fit = scop("Surv(rfstime, status) ~ .", gbsg)
print(fit)

# %% [markdown]
# The *hazard* is the rate of recurrence among women who are still well. Each affected
# lymph node multiplies it by about 1.06. More progesterone receptors (`pgr`) lower it,
# and so does hormone therapy, though its interval nearly reaches 1.
#
# A doctor would ask about the tumour's grade, which is a known risk factor.

# %%
print(fit.explain("grade"))

# %% [markdown]
# By itself grade nearly passes. But it is correlated with variables that are in the
# model as straight lines, and their effects are curved. Beside those curves, little is
# left of it. That does not show that grade is harmless, only that these data do not
# need it.
#
# ## What it predicts
#
# With `times=`, `predict` gives the chance of still being well: here after one year
# and after five.

# %%
women = gbsg.loc[[0, 1, 2], fit.variables]
print(women.join(fit.predict(women, times=[365, 1825]).round(2)))
fit.plot("survival")
plt.show()

# %% [markdown]
# ## Will it work on other women?
#
# The *concordance* is the share of pairs of women that the score puts in the right
# order; a coin gets 0.5. The report's 0.68 is from the rows that chose the terms.
# `validate` runs the whole search again ten times, each without a tenth of the women,
# and scores those who were left out.

# %%
print(fit.validate(progress=False))

# %% [markdown]
# Little is lost, as the search was strict. Nodes and receptors are chosen every time,
# and hormone therapy only half of the time. If prediction matters more than a short
# list, the shrunk refit follows the curves, and uses the weak variables too.

# %%
print(fit.validate(refit="shrunk", progress=False).table.round(2))

# %% [markdown]
# All these women come from one study of the 1980s. Validation cannot say how the score
# would do in another hospital, or today.
