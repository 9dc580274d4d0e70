# %% [markdown]
# # When can a p-value be believed?
#
# A search tests thousands of terms, so it lives far out in the tail of each test,
# where the assumptions of least squares matter most. Stine gives two examples in
# which the classical test is badly wrong, in opposite directions.
#
# ## One row fools least squares
#
# Ten of 10,000 customers go bankrupt, for reasons that have nothing to do with x1.
# But one of them happens to have an extreme x1.

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

from scopstats import multitest, simulate, stepwise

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
