# %% [markdown]
# # When can a p-value be believed?
#
# ## How to lose the house
#
# Stine set out to predict 85 days of stock returns from twelve "trading rules". With
# their squares and products there are 90 candidates. Can stepwise regression beat
# the market? We select by AIC, the default of R's `step`.

# %%

import warnings

import matplotlib.pyplot as plt
import numpy as np
import statsmodels.formula.api as smf
from scipy import stats

from scopstats import ScopWarning, compare, multitest, scop, simulate, stepwise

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
#
# ## One row fools least squares
#
# So strict a threshold lies far out in the tail of each test, where the assumptions of
# least squares matter most. Stine gives two examples in which the classical test is
# badly wrong, in opposite directions.
#
# Ten of 10,000 customers go bankrupt, for reasons that have nothing to do with x1.
# But one of them happens to have an extreme x1.

# %%
lucky = simulate.leverage_point().data
fooled = stepwise("y ~ x1", lucky, family="gaussian").explain("x1")
print(fooled)

# %% [markdown]
# The classical test gives z near 11, for a coincidence whose chance is about one in a
# thousand. The sandwich tests, robust and White's, see that the one row carries the
# variance as well as the effect. Bennett's bound asks only that y be bounded, and is
# unimpressed too. Ranks are no help: the outlier is in x.
#
# ## Least squares misses a clear effect
#
# Now nine rows in ten have x1 = 0 and a large variance. They say nothing about the
# slope, but they inflate the classical standard error.

# %%
quiet = simulate.hidden_effect(seed=1).data
missed = stepwise("y ~ x1", quiet).explain("x1")
print(missed)

# %% [markdown]
# Only White's estimator finds it. Why is that not the default? Because it is too
# easily convinced by a few rows with small residuals, such as a rare flag on which no
# event happened to fall. The default is never bolder than the classical test. Where
# the design is like this one, ask for `test="white"`.
#
# ## Where to put the threshold
#
# Given honest p-values, Bonferroni's hard threshold α/m is right if few effects are
# real. If many are, each discovery is evidence that there are more, and the adaptive
# threshold α(q + 1)/m relaxes after q of them.
#
# A Brownian bridge has many wavelet coefficients of middling size. We observe one
# with noise, keep the coefficients that pass, and transform back.

# %%
n, sd, rng = 1024, 0.05, np.random.default_rng(0)
haar = np.ones((1, 1))
while len(haar) < n:
    finer = np.kron(np.eye(len(haar)), [1, -1])
    haar = np.vstack([np.kron(haar, [1, 1]), finer]) / np.sqrt(2)


def smooth_a_bridge():
    walk = rng.normal(size=n).cumsum() / np.sqrt(n)
    bridge = walk - walk[-1] * np.arange(1, n + 1) / n
    coefficients = haar @ rng.normal(bridge, sd)
    p = 2 * stats.norm.sf(np.abs(coefficients) / sd)
    kept = [multitest.bonferroni(p).rejected, multitest.step_down(p).rejected]
    return bridge, np.array(kept) * coefficients @ haar, np.sum(kept, axis=1)


bridge, estimates, _ = smooth_a_bridge()
_, axes = plt.subplots(2, sharex=True, layout="constrained")
for ax, name, estimate in zip(axes, ["Hard", "Adaptive"], estimates, strict=True):
    ax.plot(bridge, color="0.7", label="bridge")
    ax.plot(estimate, lw=1, label="estimate")
    ax.set(title=name, ylabel="y")
axes[0].legend(ncols=2, frameon=False)
axes[1].set_xlabel("t")
plt.show()

# %%
runs = [smooth_a_bridge() for _ in range(100)]
errors = np.array([((fits - truth) ** 2).mean(axis=1) for truth, fits, _ in runs])
hard, adaptive = np.mean([sizes for *_, sizes in runs], axis=0)
print(f"coefficients kept: hard {hard:.0f}, adaptive {adaptive:.0f}")
print(f"MSE, adaptive over hard: {errors[:, 1].mean() / errors[:, 0].mean():.2f}")
print(f"adaptive wins {(errors[:, 1] < errors[:, 0]).sum()} of 100")

# %% [markdown]
# The adaptive rule keeps more of the detail, and lowers the squared error by 18%.
# On pure noise the two rules are the same, since the first threshold is. That
# is why `stepwise` is adaptive by default.
