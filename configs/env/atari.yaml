name: atari
game: pong          # ms_pacman, MsPacman and ALE/MsPacman-v5 name one game, and choose nothing else
num_envs: 40        # over all ranks
groups: 2           # sets of envs: on a CPU each gets a process, and on a GPU they take turns
clip_rewards: true  # to [-1, 1], for learning only
colour: false       # RGB frames in place of grey ones
height: 105         # half the screen is a much cheaper resize than 84x84
width: 80           # of a frame, in pixels
frame_stack: 2      # frames in one observation
frame_skip: 4       # frames for which an action is repeated
noop_max: 30        # a game starts with up to this many frames of no action
sticky_actions: 0.0 # the chance that a frame repeats the last action; 0.25 is the usual sticky protocol
max_frames: 108000  # a game's time limit
