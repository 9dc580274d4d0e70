# %% [markdown]
# # A model with nothing to tune
#
# A lender has 4,454 past loans, and wants the risk of each new one. The data have
# factors, missing values and a response that is text. None of that needs preparing. We
# put some loans aside to judge the result.

# %%
import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

from scopstats import compare, load_dataset, scop

loans = load_dataset("credit").sample(frac=1, random_state=1)
train, test = loans[:3000], loans[3000:]
fit = scop("Status ~ .", train, event="bad")
print(fit.selected)

# %% [markdown]
# `is_missing(Income)` is among them. An applicant who states no income is a worse risk,
# which dropping the incomplete rows would have hidden.
#
# ## From a list to a prediction
#
# That list has only what can be defended term by term, and only straight lines. To
# predict we want the weak effects and the curves too. The *shrunk* refit takes them
# all, and pulls each towards zero as far as the data advise. It has no options, so
# there is no grid to search.

# %%
model = fit.refit("shrunk")
scores = compare({"selected": fit, "shrunk": model}, test, unseen="nan")
print(scores[["test_auc", "test_log_loss"]].round(3))

# %% [markdown]
# ## Reading it
#
# Its log odds are a sum of parts, one for each variable or pair. So each can be drawn.

# %%
model.plot()
plt.show()

# %% [markdown]
# And any one prediction can be taken apart. These are the parts that most raise the
# risk of the riskiest new loan.

# %%
risks = model.predict(test, unseen="nan")
worst = test.loc[[risks.idxmax()]]
parts = model.contributions(worst).iloc[0].drop("(base)")
print(f"risk {risks.max():.2f}", parts.nlargest(3).round(1).to_dict())

# %% [markdown]
# A part says how the model reasons, not what causes default. For that question, see
# [confounders](3_confounders.md).
#
# ## Using it elsewhere
#
# `save` writes one JSON file, with none of the loans in it. Here another Python
# process, which has never seen the training rows, loads it and scores that loan.

# %%
scoring = """
import pandas as pd
from scopstats import load
print(load("risk.json").predict(pd.read_csv("new.csv")).round(2).tolist())
"""
with tempfile.TemporaryDirectory() as folder:
    model.save(Path(folder, "risk.json"))
    worst.drop(columns="Status").to_csv(Path(folder, "new.csv"), index=False)
    answer = subprocess.check_output([sys.executable, "-c", scoring], cwd=folder)
print(answer.decode().strip())

# %% [markdown]
# Loading runs no code from the file, and every later version of the package will open
# it. [Saving a model](../docs/saving.md) says what it holds.
