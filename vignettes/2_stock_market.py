# %% [markdown]
# # How to lose the house
#
# Stine set out to predict 85 days of stock returns from twelve "trading rules". With
# their squares and products there are 90 candidates. Can stepwise regression beat
# the market? We select by AIC, the default of R's `step`.

# %%

import warnings

import matplotlib.pyplot as plt
import statsmodels.formula.api as smf

from scopstats import ScopWarning, compare, scop, simulate, stepwise

past = simulate.stock_market(seed=0).data
formula = "y ~ (x1 + ... + x12)**2"
greedy = stepwise(formula, past, rule="aic", hierarchy="none")

ols = smf.ols(greedy.formula, past).fit()
print(f"{len(greedy.selected)} terms, R² = {ols.rsquared:.2f}")
print(f"F = {ols.fvalue:.0f}, p = {ols.f_pvalue:.0e}")

# %% [markdown]
# The model explains 96% of the variance, and its F test leaves no doubt. We bet the
# house on the next 85 days. `predict` warns that on three of them the model runs so
# far beyond its past that it is held at a limit. We press on.

# %%
warnings.simplefilter("ignore", ScopWarning)
future = simulate.stock_market(seed=1).data
_, axes = plt.subplots(2, sharex=True, sharey=True, layout="constrained")
for ax, title, days in zip(axes, ["Past", "Future"], [past, future], strict=True):
    ax.plot(days.y, color="black", lw=1, label="return")
    ax.plot(greedy.predict(days), label="prediction")
    ax.set(title=title, ylabel="Daily change, %")
axes[0].legend(ncols=2, frameon=False)
axes[1].set_xlabel("Day")
plt.show()

# %% [markdown]
# The twelve rules were random numbers. There was never anything to find.
#
# ## Bonferroni after the fact does not save it
#
# A careful analyst knows that 90 terms were tried, and believes only the
# coefficients with p < 0.05/90.

# %%
survivors = (ols.pvalues.drop("Intercept") < 0.05 / 90).sum()
print(f"{survivors} terms pass Bonferroni's threshold")
print(f"estimated error sd {ols.mse_resid**0.5:.2f}, true 0.70")

# %% [markdown]
# She would believe 23 of them. Each term that entered by luck soaked up some noise,
# and lowered the estimate of the error variance. That made the next term look better,
# and so on. By the end every t statistic is divided by a standard deviation that is
# little more than a third of the truth.
#
# ## What does
#
# Apply the threshold from the first step, before the cascade can begin. Both `scop`
# and `stepwise` do so by default.

# %%
honest = scop(formula, past)
print(honest)

# %% [markdown]
# A half-normal plot shows why. The 90 candidates lie along the line that noise would
# draw, and the best of them is no better than the best of 90 should be.

# %%
honest.plot("halfnormal")
plt.show()

# %%
table = compare({"AIC": greedy, "SCOP": honest}, future)
print(table[["size", "rsquared", "mse", "test_mse"]].round(2))

# %% [markdown]
# On new days the model with no terms has an eighteenth of the squared error of the
# model with 56.
