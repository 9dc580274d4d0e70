# %% [markdown]
# # Knowledge is power
#
# Bonferroni treats every hypothesis alike. But a scientist seldom thinks them equally
# likely. Can she spend her α where she expects to find something, and still control
# her errors?
#
# ## Alpha-investing
#
# She starts with a wealth of about 0.05. A test that fails costs its level; one that
# rejects earns 0.05. However she bids, false rejections stay near 5% of all of them.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

from scopstats import Expert, auction, multitest, simulate, stepwise

print(multitest.alpha_investing([0.001, 0.02, 0.3, 0.011, 0.6, 0.04]).round(3))

# %% [markdown]
# Stine simulates 200 hypotheses, of which we make a tenth real. The aggressive
# investor bids most on the first ones. We give her the best order, largest true
# effect first, and then a random one.

# %%
rng = np.random.default_rng(0)
means = rng.normal(0, np.sqrt(2 * np.log(200)), (300, 200))
means *= rng.random(means.shape) < 0.1
p = 2 * stats.norm.sf(np.abs(rng.normal(means)))
best = np.argsort(-np.abs(means), axis=1, kind="stable")
random = np.tile(np.arange(200), (300, 1))


def rates(procedure, order):
    rejected = [procedure(row).rejected for row in np.take_along_axis(p, order, 1)]
    return multitest.error_rates(rejected, np.take_along_axis(means, order, 1) != 0)


study = {
    "step-down": rates(multitest.step_down, random),
    "investing, best order": rates(multitest.alpha_investing, best),
    "investing, random order": rates(multitest.alpha_investing, random),
}
print(pd.DataFrame(study).T[["mFDR", "correct"]].round(3))

# %% [markdown]
# With the right order she makes about 70% more true discoveries than step-down
# testing. With no knowledge she makes about a quarter fewer. Her error rate is
# controlled either way.
#
# ## A hunch in a regression
#
# In an `auction`, several experts invest side by side, and the highest bid is tested
# next. Five of these 500 variables have weak effects. Our expert has a list of ten,
# half of them wrong, and gets half of the wealth.

# %%
wide = simulate.stock_market(n=400, p=500, seed=2).data
wide["y"] += 0.13 * wide.eval("x1 + x2 + x3 + x4 + x5")
hunch = Expert("x1 + x6 + x2 + x7 + x3 + x8 + x4 + x9 + x5 + x10", share=0.5)

alone, advised = auction("y ~ .", wide), auction("y ~ .", wide, experts=hunch)
print("alone:  ", alone.selected)
print("advised:", advised.selected)

# %% [markdown]
# Alone, the auction must spread its wealth over 500 variables, and finds none. With
# the hunch it finds four of the five, and none of the five wrong guesses.
#
# ## Discoveries suggest the next candidates
#
# Each accepted term founds a new expert, which offers that term times the other
# variables of the model. So the auction can climb to a four-way product among 100
# variables without listing the four million that there are.

# %%
deep = simulate.stock_market(n=1000, p=100).data
deep["y"] += deep.eval("x1 + x2 + x3 + x4 + x1*x2 + x1*x2*x3 + x1*x2*x3*x4")
climb = auction("y ~ .", deep)
print(climb.steps[["term", "expert", "rsquared"]].round(2))
print(f"{climb.experts.tests.sum()} tests")
print(f"stepwise over all pairs: R² = {stepwise('y ~ .**2', deep).rsquared:.2f}")

# %%
climb.plot("wealth")
plt.show()

# %% [markdown]
# An expert can also be a Python generator, which sees the current model and yields
# features by the million: see [auctions](../docs/auctions.md).
