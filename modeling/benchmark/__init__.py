"""Repeats the experiments of two papers beside our own. Start at `run.run_benchmark`.

`experiments` plan trials, each one model on one of the `splits`. `workers` fit every fold of every trial.
`results` measures the predictions, and `findings` and `report` tell the outcome.
`modeling.models` names the two papers.
"""
