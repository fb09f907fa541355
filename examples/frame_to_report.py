"""From a data frame to a report. Run it in the tutorial's folder, while both services are up."""

import pandas as pd

from hedgerow import Client

loans = pd.read_csv("loans.csv", dtype={"phone": str})
applicants = pd.read_csv("applicants.csv", dtype={"phone": str})

with Client("bank") as bank:
    model = bank.train(loans, id="phone", label="defaulted", partners=["shop/customers"], name="credit")
    print(f"{model.model}: AUC {model.metrics['auc']:.3f}, of which the shop adds {model.partners[0].value.gain:.3f}")
    print(bank.predict(model.model, applicants, reasons=2, fallback=True).head())
    bank.report(model.model, "report.html")
