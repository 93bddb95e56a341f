"""The commands. Each has configs/NAME.yaml; its schema and its code are imported only when it is run."""

from typing import NamedTuple


class Command(NamedTuple):
    purpose: str
    schema: str
    runner: str  # takes the checked config, and returns a summary


COMMANDS = {
    "train": Command("train an agent, or go on with a run", "fun.config:TrainConfig", "fun.training.run:train"),
    "eval": Command(
        "score a trained agent, and test whether its goals matter",
        "fun.analysis.config:EvalConfig",
        "fun.analysis.evaluate:run",
    ),
    "report": Command(
        "compare many runs, as curves and a table", "fun.analysis.config:ReportConfig", "fun.analysis.report:run"
    ),
    "tabular": Command(
        "check the theory of feudal hierarchies against exact answers",
        "fun.tabular.config:TabularConfig",
        "fun.tabular.run:run",
    ),
}
