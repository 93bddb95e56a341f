"""The commands. Each has configs/NAME.yaml; its schema and its code are imported only when it is run."""

from typing import NamedTuple


class Command(NamedTuple):
    purpose: str
    schema: str
    runner: str  # takes the checked config, and returns a summary
    reader: str = "fun.settings.compose:plain_config"  # takes a request, and returns the checked config


COMMANDS = {
    "train": Command(
        "train an agent, or go on with a run",
        "fun.training.config:TrainConfig",
        "fun.training.run:train",
        "fun.training.resolve:fresh_config",
    ),
    "eval": Command(
        "score a trained agent, and test whether its goals matter",
        "fun.analysis.config:EvalConfig",
        "fun.analysis.evaluate:run",
    ),
    "video": Command(
        "film an episode, with the agent's values and goals",
        "fun.analysis.config:VideoConfig",
        "fun.analysis.video.film:run",
    ),
    "inspect": Command(
        "draw what an agent's goals mean", "fun.analysis.config:InspectConfig", "fun.analysis.goals.inspection:run"
    ),
    "export": Command(
        "save a policy that runs without fun", "fun.analysis.config:ExportConfig", "fun.analysis.export:run"
    ),
    "report": Command(
        "compare many runs, as curves and a table",
        "fun.analysis.report.config:ReportConfig",
        "fun.analysis.report.command:run",
    ),
    "tabular": Command(
        "check the theory of feudal hierarchies against exact answers",
        "fun.tabular.config:TabularConfig",
        "fun.tabular.run:run",
    ),
}
