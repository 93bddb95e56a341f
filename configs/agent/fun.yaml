defaults:
  - /shared/agent
  - _self_

name: fun
horizons: [10]                # c for each Manager, the Worker's own first; [10,40] gives three levels
dilations: null               # r for each Manager; null makes them equal to the horizons
embedding: 16                 # k, the size of the goal's and each action's embedding
manager_discount: 0.99
alpha: 0.05                   # the weight of the intrinsic reward
task_reward: true             # whether the Worker also earns the env's reward
contrastive_reward: true      # take off the intrinsic reward that another env's goals would have paid
swap_weight: 1.0              # of the loss that makes the Worker act on another env's goals as it does there
goal_epsilon: 0.01            # the chance that a goal is replaced by a random direction
goal_rule: transition         # how a Manager learns: transition, gaussian or worker
absolute_goals: false         # a goal is a place in the latent space, not a direction
normalise_goal_sum: true      # scale the sum of the last c goals to length 1 before embedding it
