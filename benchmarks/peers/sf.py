"""Trains with Sample Factory. Runs in the peer's own environment, without fun."""

import os

from record import Record
from sample_factory.algo.runners.runner import AlgoObserver, Runner
from sample_factory.algo.utils.misc import EPISODIC
from sample_factory.train import make_runner
from sf_examples.atari.train_atari import parse_atari_args, register_atari_components

CORES = len(os.sched_getaffinity(0))
# Asynchronous, with one pass over each sample, and the paper's layers.
TUNED = f"""--async_rl=True --num_workers={CORES} --num_envs_per_worker=8 --worker_num_splits=2
    --use_rnn=True --rnn_type=lstm --rnn_size=256 --rollout=32 --recurrence=32
    --encoder_conv_architecture=convnet_impala --encoder_conv_mlp_layers 256
    --batch_size=512 --num_batches_per_epoch=1 --num_epochs=1 --learning_rate=7e-4 --lr_schedule=constant"""
FUNS_SIZES = "--rnn_size=128 --encoder_conv_mlp_layers 128 --env_framestack=2 --num_envs_per_worker=16"
PRESETS = {"defaults": "", "tuned": TUNED, "tuned_small": f"{TUNED} {FUNS_SIZES}"}


class Recorder(AlgoObserver):
    def __init__(self, record: Record) -> None:
        self.record = record

    def on_training_step(self, runner: Runner, training_iteration_since_resume: int) -> None:
        if steps := runner.env_steps.get(0):
            self.record.add_update(steps)
        if self.record.time_is_up:
            runner.cfg.train_for_env_steps = 0

    def on_game(self, runner: Runner, message: dict, policy: int) -> None:
        # A lost life is reported too, but without the whole game's score.
        if (score := message[EPISODIC].get("RecordEpisodeStatistics_reward")) is not None:
            self.record.add_game(runner.env_steps.get(0, 0), float(score))


def main() -> None:
    record = Record(list(PRESETS))
    options, recorder = record.options, Recorder(record)
    register_atari_components()
    arguments = [f"--env=atari_{options.game.replace('_', '')}", f"--train_dir={options.folder}"]
    arguments += [f"--seed={options.seed}", "--device=cpu", "--summaries_use_frameskip=False"]
    _, runner = make_runner(parse_atari_args([*arguments, *PRESETS[options.preset].split()]))
    runner.register_observer(recorder)
    runner.register_episodic_stats_handler(recorder.on_game)
    runner.init()
    runner.run()
    record.finish()


if __name__ == "__main__":
    main()
