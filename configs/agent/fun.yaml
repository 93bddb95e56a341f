defaults:
  - /shared/agent
  - _self_

name: fun
_target_: fun.agents.FeudalAgent
horizons:                     # c for each Manager, the Worker's own first; [5,20] gives three levels
  - ${fun.at_most:10,${rollout}}  # none may exceed the rollout
dilations: null               # r for each Manager; null makes them equal to the horizons
embedding: 16                 # k, the size of the goal's and each action's embedding
goal_bias: false              # give that embedding a bias: the Worker has a policy of its own, which the goals bend
latent: linear                # or paper: the latent has a ReLU, and the Manager's LSTM reads it, not the percept
manager_discount: 0.99        # of every Manager's return
alpha: 0.01                   # the weight of the intrinsic reward
task_reward: true             # whether the Worker also earns the env's reward
contrastive_reward: true      # take off the intrinsic reward that another env's goals would have paid
control_weight: 0.03          # of the loss that makes the latent move with the actions
follow_weight: 0.03           # of the loss that makes the Worker follow another env's goals
spare_own_policy: false       # that loss leaves the policy under the own goals alone; it can slow long memory tasks
optimism: 0.05                # added to a Manager's advantage, which draws its goals towards what really happens
goal_epsilon: 0.01            # the chance that a goal is replaced by a random direction
goal_rule: transition         # how a Manager learns: transition, gaussian or worker
absolute_goals: false         # a goal is a place in the latent space, not a direction
normalise_goal_sum: true      # scale the sum of the last c goals to length 1 before embedding it
