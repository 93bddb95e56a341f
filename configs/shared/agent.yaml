# @package agent
perception:
  _target_: null              # the import path of your own network; null is ours that fits the observation
width: 128                    # of the perception's output, the latent space and FuN's LSTMs
forget_bias: 0.0              # the LSTMs' at the start; a higher one makes them hold on to things for longer
pool_inputs: true             # each core of a dilated LSTM reads the maximum of the inputs since its last turn
previous_action: false        # feed it to the LSTMs
previous_reward: false        # likewise
normalise_previous_reward: ${agent.previous_reward}  # by running statistics, so that its unit does not matter
normalise_observations: true  # by running statistics; otherwise pixels are divided by 255
smallest_deviation: 1e-4      # a vector's feature that varies less than this is not scaled up all the way
layer_norm: true              # normalise the CNN's output, which keeps the LSTMs from saturating; vectors have no CNN
channels: [16, 32]            # of the CNN's two strided convolutions
residual_blocks: 0            # after each of those
normalise_advantages: true    # centre the policy's advantage and scale it to a running size of 0.5
discount: 0.99                # in FuN, the Worker's
gae_lambda: 0.92              # λ of the advantages: 1 is the whole return, 0 one step of it
entropy_weight: 0.02          # of the bonus for the policy's entropy
value_weight: 0.5             # of each critic's squared error
novelty_weight: 0             # of the bonus for seeing what few episodes have seen; it is never part of a score
