# %% [markdown]
# # What makes concrete strong?
#
# Yeh measured the strength of 1,030 concrete samples, made from seven ingredients
# and cured for different times. Eight variables, their squares and their products
# are 44 candidate terms. Which of them matter?
#
# We put a fifth of the rows aside, and hand the rest to `scop`.

# %%
import matplotlib.pyplot as plt

from scopstats import compare, load_dataset, scop, stepwise

concrete = load_dataset("concrete")
train = concrete.sample(frac=0.8, random_state=0)
test = concrete.drop(train.index)

formula = "compressive_strength ~ .**2"
fit = scop(formula, data=train)
print(fit)

# %% [markdown]
# ## Reading the report
#
# The head says which rows were used, and how the terms were judged.
#
# The first table is the search. A term enters only if its p-value beats a *threshold*
# that allows for all 44 candidates, so on pure noise nothing would enter in at least 19
# runs of 20. The line below it names the best term that did not enter. Terms marked
# "jointly" hide each other, and pass only together. Under the table are the terms that
# could well take another's place.
#
# The second table is the model. A *parent* is there only because a product needs it.
# The standard errors are *sandwiches*, which stay right when the error variance is not
# constant. The intervals and p allow for the fact that the terms were chosen. The last
# column is a cautious bound on the plain p-value, which does not assume normal errors.
#
# To ask about any one term, in the model or out, use `explain`.

# %%
print(fit.explain("coarse_aggregate"))

# %% [markdown]
# Would another sample have given the same list? `stability` repeats the search on
# random halves of the rows. Half the rows have less power, so a weak true term comes
# back only now and then.

# %%
fit.stability(runs=20, progress=False).plot()
plt.show()

# %% [markdown]
# ## Following the curves
#
# The report warns of curvature in age that a square does not capture. A generalised
# additive model, or GAM, on the same terms gives each variable a smooth curve, and each
# product a smooth surface.

# %%
gam = fit.refit("gam")
gam.plot()
plt.show()

# %% [markdown]
# Concrete gains most of its strength in the first month or two, which no parabola
# can follow. The band is wide beyond 100 days, where there are few samples.
#
# ## Against classical stepwise regression
#
# Minster closes her talk by comparing SCOP with the textbook method: add any term
# whose F test has p < 0.05. We do the same on the rows that we put aside.

# %%
classical = stepwise(formula, train, rule="fixed", test="classical")
models = {
    "SCOP": fit,
    "classical": classical,
    "SCOP, GAM": gam,
    "classical, GAM": classical.refit("gam"),
}
table = compare(models, test)
print(table.round(2))

# %% [markdown]
# As linear models the two predict about as well, with 16 terms for SCOP and 19 for
# the classical search. A GAM cuts SCOP's test error by almost a half. On the longer
# list it does better still: with this much signal and so few candidates, a lax rule
# is right more often than wrong. What SCOP offers is that each of its terms can be
# defended. The [stock market](6_honest_p_values.md) shows what the lax rule does
# when there is nothing to find.
