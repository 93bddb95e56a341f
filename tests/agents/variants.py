"""The overrides that give every kind of agent."""

ABLATIONS = [
    "non_feudal",
    "gaussian_goals",
    "absolute_goals",
    "pure_feudal",
    "no_dilation",
    "horizon_1",
    "three_levels",
]
VARIANTS = [
    *([f"agent={agent}"] for agent in ("fun", "lstm", "dlstm", "option_critic")),
    *([f"experiment={name}"] for name in [*ABLATIONS, "paper"]),
    ["agent.spare_own_policy=true"],
    ["experiment=grids"],
    ["agent.goal_bias=true"],
]
