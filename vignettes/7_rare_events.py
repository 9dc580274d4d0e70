# %% [markdown]
# # A needle in many haystacks
#
# Stine had 2,244 bankruptcies in three million account-months to predict. Here is
# a small problem of that shape, with 3 events in 1,000 rows and 30 variables, some
# skewed and some sparse. Only x1, x2, x3, x4, x6 and x7 matter.

# %%
import matplotlib.pyplot as plt
import numpy as np

from scopstats import compare, simulate, stepwise

loans = simulate.bankruptcy(n=120_000, p=30, rate=0.003)
train, test = loans.data[:60_000], loans.data[60_000:]

formula = "y ~ .**2"
fits = {
    "classical": stepwise(formula, train, family="gaussian", test="classical"),
    "Bennett": stepwise(formula, train, family="gaussian", test="bennett"),
    "logistic": stepwise(formula, train),
}
for name, each in fits.items():
    false = sorted(set(each.variables) - set(loans.variables))
    print(f"{name}: {len(each.selected)} terms; false variables {false}")

# %% [markdown]
# Least squares with classical p-values takes in false variables, although it uses
# the adaptive threshold: with so few events, its tails are wrong. Stine's remedy was
# Bennett's bound, and then a monotone calibration to turn the fit into
# probabilities. The default is a logistic model with saddlepoint p-values.

# %%
fits["Bennett, calibrated"] = fits["Bennett"].refit("index")
table = compare(fits, test)
print(table[["size", "test_auc", "test_log_loss"]].round(4))

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
fits["logistic"].plot("lift", left, data=test)
fits["logistic"].plot("calibration", right, data=test)
plt.show()

# %% [markdown]
# ## The cost of errors
#
# Suppose that a bankruptcy we miss costs 99 times as much as a good customer we turn
# away. Then we should refuse anyone whose risk is above 1 in 100, and it matters that
# the predictions are real probabilities.

# %%


def cost(risk):
    """Per 1,000 customers, in units of one good customer lost."""
    return 1000 * np.where(risk > 0.01, 1 - test.y, 99.0 * test.y).mean()


risks = {name: each.predict(test) for name, each in fits.items()}
risks |= {"refuse nobody": 0, "the true risks": loans.mean[60_000:]}
costs = {name: cost(risk) for name, risk in risks.items()}
for name, value in costs.items():
    print(f"{name:20} {value:.0f}")

# %% [markdown]
# The logistic model and Stine's calibrated one each save a fifth of the cost of doing
# nothing. Within the luck of one test set, that is all that knowing the true risks
# would save. The classical search, with the most terms, saves half as much.
