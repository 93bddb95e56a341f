name: atari
game: pong          # a title such as ms_pacman or MsPacman; an id such as ALE/MsPacman-v5 also sets that id's protocol
num_envs: 40        # over all ranks
groups: 2           # sets of envs: on a CPU each gets a process, and on a GPU they take turns
clip_rewards: true  # to [-1, 1], for learning only
colour: false       # RGB frames in place of grey ones
height: 105         # half the screen is a much cheaper resize than 84x84
width: 80           # of a frame, in pixels
frame_stack: 2      # frames in one observation
frame_skip: 4       # frames for which an action is repeated
noop_max: 30        # an episode starts with 0 to noop_max - 1 idle frames; where the game has FIRE, one press is the first
sticky_actions: 0.0 # the chance that a frame repeats the last action; 0.25 is the usual sticky protocol
max_frames: 108000  # an episode's time limit
full_action_space: false  # all 18 actions in place of those that the game uses
mode: null          # a variant of the game, by ALE's number; a mode or a difficulty makes emulation slower
difficulty: null    # the console's difficulty switches, by ALE's number
life_ends_return: true  # learning treats a lost life as an end; the episode and its score go on
