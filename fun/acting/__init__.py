"""An agent playing envs: for training, evaluation and `Policy` alike."""
