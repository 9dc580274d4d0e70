# %% [markdown]
# # Selecting variables without knowing the model
#
# Suppose that y = f(β′x) + ε, and that we know nothing about f. Can least squares
# still tell which variables matter?
#
# ## Least squares as dimension reduction
#
# Minster's four models have ten normal predictors. The first three depend on them
# only through u = x1 − x2 + 0.8·x6 + 1.2·x7; the fourth has three parts.
#
# | Model | Mean of y |
# |---|---|
# | 1 | u |
# | 2 | 2(u + 2)² / (u² + 9) |
# | 3 | 3·sin(1.05·u + π) |
# | 4 | (0.6·x1 + 0.8·x2)³ + 3·sign(x3) + exp(x10) |
#
# When the predictors are normal, the least-squares slopes are proportional to β
# whatever f is. So SCOP finds the direction θ first, and a plot then shows f.

# %%
import matplotlib.pyplot as plt
import pandas as pd

from scopstats import scop, simulate

samples = {model: simulate.minster(model, seed=1) for model in (1, 2, 3, 4)}
fits = {model: scop("y ~ .", sample.data) for model, sample in samples.items()}

_, axes = plt.subplots(2, 2, figsize=(8, 6), layout="constrained")
for (model, fit), ax in zip(fits.items(), axes.flat, strict=True):
    fit.plot("index", ax)
    ax.set_title(f"Model {model}: {', '.join(sorted(fit.variables)) or 'nothing'}")
plt.show()

theta = fits[2].theta.sort_index()
print((theta / theta["x1"]).round(2).to_dict())

# %% [markdown]
# Models 1, 2 and 4 give up their variables. Model 2 is far from linear, yet its
# direction is close to the true (1, −1, 0.8, 1.2).
#
# ## The sine
#
# In Model 3 the constant of proportionality is near zero: the sine rises as much as
# it falls, and a straight line sees little of it. The report notices what is left.

# %%
print(fits[3])

# %% [markdown]
# With `nonlinear=True` the search fits a spline along each direction that it tries,
# and turns the direction as variables join it.

# %%
curved = scop("y ~ .", samples[3].data, nonlinear=True)
print(curved.ridges.round(2))
curved.plot("index")
plt.show()

# %% [markdown]
# ## Minster's study
#
# One sample proves little. `benchmarks/minster.py` repeats her study, 100 samples of
# 400 rows for each point, as the correlation ρ between neighbouring predictors grows
# and as their number p does. Each model has four true variables.

# %%
study = pd.read_csv("../benchmarks/minster.csv")
measures = {"true": "True positives", "false": "False positives", "exact": "Exact"}


def draw(results, along, label):
    figure, axes = plt.subplots(
        3, 4, figsize=(10, 7), sharex=True, sharey="row", layout="constrained"
    )
    for (model, method), cell in results.groupby(["model", "method"], sort=False):
        for measure, ax in zip(measures, axes[:, model - 1], strict=True):
            width = 3 if method == "Nonlinear SCOP" else 1.2
            ax.plot(cell[along], cell[measure], ".-", lw=width, label=method)
        axes[0, model - 1].set_title(f"Model {model}")
        axes[2, model - 1].set_xlabel(label)
    for ax, name in zip(axes[:, 0], measures.values(), strict=True):
        ax.set_ylabel(name)
    figure.legend(handles=axes[0, 0].lines, loc="outside lower center", ncols=4)
    plt.show()


draw(study.query("p == 10"), "rho", "ρ")

# %%
draw(study.query("rho == 0.3"), "p", "p")

# %%
worst = study.pivot_table("exact", "method", "model", aggfunc="min", sort=False)
print(worst)

# %% [markdown]
# The table is each method's worst share of exact recoveries over all the settings.
# The lasso and classical stepwise regression pay for their true positives with
# false ones, more so as p grows. No linear score copes with the sine. Only the
# nonlinear search does well on all four models throughout.
