import pytest
import torch

from tests.agents.batches import agent_and_inputs, loss_of
from tests.support import TINY, trainer_of


def test_an_option_runs_until_it_ends_and_the_next_is_epsilon_greedy():
    agent, inputs = agent_and_inputs("agent=option_critic", "agent.option_epsilon=0.5")
    outputs, _ = agent(inputs, agent.initial_state(4))
    for env in range(4):
        option = None
        for t, (uniform, random_option) in enumerate(inputs.noise[:, env]):
            if inputs.age[t, env] == 0 or uniform < outputs.stop[t, env, option]:
                option = outputs.q[t, env].argmax() if random_option < 0 else int(random_option)
            assert outputs.option[t, env].argmax() == option
    assert (inputs.noise[..., 1] >= 0).float().mean() == pytest.approx(0.5, abs=0.1)


def test_a_worse_option_learns_to_end_and_the_best_to_go_on():
    trainer = trainer_of(*TINY, "agent=option_critic", "agent.options=2", "agent.option_epsilon=0.5", "rollout=30")
    agent = trainer.agent
    agent.critic.bias.data = torch.tensor([1.0, -1.0])
    loss_of(agent, trainer.collector.collect(0).rollout)[0].backward()
    assert agent.termination.bias.grad.sign().tolist() == [1, -1]
