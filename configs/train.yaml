# An env is followed by by_agent_and_env/AGENT_ENV.yaml, and an experiment by experiment/by_agent/EXPERIMENT_AGENT.yaml
# and experiment/by_env/EXPERIMENT_ENV.yaml, where these exist.
defaults:
  - common
  - _self_
  - agent: fun
  - env: atari
  - algorithm: a2c
  - experiment: null

run_dir: null             # a folder that holds a run goes on with it; null makes a new one under runs/
init_from: null           # a run, or one of its checkpoints, whose weights a new run starts from
steps: 1e7                # agent steps over all envs and ranks, rounded up to a whole update
seed: 0                   # of the weights, the envs and the actions
preset: null              # the label that experiment= leaves here; it cannot be typed

rollout: 20               # steps per env between updates, and the length of backpropagation
optimizer: muon           # muon, adam or rmsprop
lr: 2e-3                  # the learning rate at the first step
lr_final_fraction: 0.1    # the rate moves linearly to this fraction of lr at the last step
full_step_advantage: null # with agent.normalise_advantages, smaller advantages than this take a smaller step
max_grad_norm: 0.5        # the whole gradient is clipped to this length
normalise_rewards: true   # divide rewards by the running deviation of the discounted return
reward_unit: null         # but by no less than this; null measures the size of the rewards that are not 0
mean_value: null          # shift the scaled values that the critics learn to this mean; null for no shift
hold_chance: 0            # per step of training, that a random action is held for the next 10 to 100

imitation:                # repeating past play where it earned more than the critics expect
  weight: 0               # of that loss; 0 keeps no memory
  memory: 40000           # steps that are kept, over all processes
  lookahead: 300          # steps for which a return is followed before a critic's estimate stands in
  replay_ratio: 0.5       # steps that are replayed in a gradient step, for each new one

device: auto              # auto, cpu, cuda or cuda:N
precision: auto           # bfloat16 where the hardware has it, else float32; or name one
cuda_graphs: true         # capture the acting step and the update; ignored on a CPU
threads: null             # cores for the run on this host; null is its share of those that the process may use

loggers: [tensorboard]    # also wandb, mlflow, or the import path of your own
callbacks: []             # import paths of your own, which see each update and can stop the run
log_every: 10000          # steps between logged points
checkpoint_seconds: 300   # time between checkpoints
keep_checkpoints: 3       # the newest ones, beside best.pt
eval_every: null          # steps between evaluations, which go to TensorBoard; null for none
eval_episodes: 10         # episodes in each of them
clip_every: null          # steps between short clips in TensorBoard; null for none
