# %% [markdown]
# # Will unemployment rise next quarter?
#
# statsmodels comes with US economic data for each quarter from 1959 to 2009. We turn
# them into changes, and forecast the change in the unemployment rate from the last
# four quarters of seven series.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from statsmodels.datasets import macrodata

from scopstats import scop

levels = macrodata.load_pandas().data
levels.index = pd.period_range("1959Q1", periods=len(levels), freq="Q")
amounts = {
    "realgdp": "gdp",
    "realcons": "spending",
    "realinv": "investment",
    "m1": "m1",
}
economy = 400 * np.log(levels[list(amounts)].rename(columns=amounts)).diff()
economy = economy.assign(
    jobless=levels.unemp.diff(), rate=levels.tbilrate.diff(), inflation=levels.infl
)[1:]

# %% [markdown]
# `lag(x, 1:4)` offers four candidates: x one quarter before, two quarters before, and
# so on. The search sees the years up to 1999. The index is of dates, so the rows are
# taken as a series, in which each may depend on those before it.

# %%
formula = "jobless ~ " + " + ".join(f"lag({name}, 1:4)" for name in economy)
fit = scop(formula, economy[:"1999Q4"])
print(fit)

# %% [markdown]
# Of 28 lags, two stay. A rise in unemployment tends to go on, and high inflation comes
# before a rise. The data cannot say which lag of inflation it is, and the report says
# so.
#
# ## Checking it against the past
#
# On a series, `validate` predicts each stretch from the rows before it, and never from
# those after.

# %%
print(fit.validate(5, progress=False).table.round(2))

# %% [markdown]
# ## Ten years that it never saw
#
# `predict` takes its lags within the rows that it is given, so we give it the past too.
# Each forecast is for one quarter ahead.

# %%
forecast = fit.predict(economy, interval="prediction")["2000Q1":]
actual = economy.jobless["2000Q1":]

_, ax = plt.subplots(layout="constrained")
dates = actual.index.to_timestamp()
ax.fill_between(dates, forecast.lower, forecast.upper, alpha=0.2, label="95% interval")
ax.plot(dates, forecast.fit, label="forecast")
ax.plot(dates, actual, "k.", label="actual")
ax.set_ylabel("Change in unemployment, points")
ax.legend(frameon=False)
plt.show()

guesses = {
    "the model": forecast.fit,
    "no change": 0,
    "as last quarter": economy.jobless.shift()["2000Q1":],
}
for name, guess in guesses.items():
    print(f"{name:16} misses by {np.sqrt(((actual - guess) ** 2).mean()):.2f}")
print(
    f"{actual.between(forecast.lower, forecast.upper).sum()} of 39 within the interval"
)

# %% [markdown]
# The intervals hold, and the model beats a guess of no change. But it loses to simply
# repeating the last quarter. It learnt from recessions that followed inflation, and
# those of 2001 and 2008 did not. Always set a forecast beside a naive one: a term that
# was real in the past need not stay so.
#
# ## The next quarter
#
# To forecast beyond the data, add an empty row for it.

# %%
ahead = economy.reindex(pd.period_range("2008Q4", "2009Q4", freq="Q"))
print(fit.predict(ahead, interval="prediction").tail(1).round(2))
