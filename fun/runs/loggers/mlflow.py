"""MLflow. The store and the experiment come from its own environment variables."""

import os
import re
import time
from collections.abc import Mapping
from tempfile import TemporaryDirectory
from typing import Any

from fun.runs.loggers import Logger, RunInfo, image_file, import_extra
from fun.settings.schema import flattened

ID_TAG = "fun.run_id"


def _allowed(name: str) -> str:
    """MLflow refuses a whole batch for one name with other characters, or one that reads as an odd path."""
    return "/".join(re.sub(r"[^\w. -]|^\.+", "_", part) for part in name.split("/") if part)[:250]


class MLflow(Logger):
    def __init__(self) -> None:
        self._mlflow = import_extra("mlflow")

    def start(self, run: RunInfo) -> None:
        client = self._client = self._mlflow.MlflowClient()
        experiment = self._experiment()
        if found := client.search_runs([experiment], f"tags.`{ID_TAG}` = '{run.id}'"):
            tracked = found[0]
            client.update_run(tracked.info.run_id, status="RUNNING")
        else:
            tracked = client.create_run(experiment, tags={ID_TAG: run.id}, run_name=run.folder.name)
        self._id = tracked.info.run_id
        # A parameter cannot be changed, so only the artifact has the settings that a resume changed.
        settings = {_allowed(key): str(value) for key, value in flattened(run.settings).items()}
        new = [self._mlflow.entities.Param(*pair) for pair in settings.items() if pair[0] not in tracked.data.params]
        client.log_batch(self._id, params=new)
        client.log_dict(self._id, run.settings, "config.json")

    def _experiment(self) -> str:
        if chosen := os.environ.get("MLFLOW_EXPERIMENT_ID"):
            return chosen
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME", "fun")
        try:
            return self._client.create_experiment(name)
        except self._mlflow.MlflowException:  # asking first would race with a sweep's other jobs
            if found := self._client.get_experiment_by_name(name):
                return found.experiment_id
            raise

    def scalars(self, values: Mapping[str, float], step: int) -> None:
        now = time.time_ns() // 1_000_000
        metrics = [self._mlflow.entities.Metric(_allowed(tag), value, now, step) for tag, value in values.items()]
        self._client.log_batch(self._id, metrics=metrics)

    def image(self, tag: str, encoded: bytes, step: int) -> None:
        with TemporaryDirectory() as scratch:
            self._client.log_artifact(self._id, image_file(scratch, encoded, step), _allowed(tag))

    def close(self, summary: dict[str, Any] | None) -> None:
        status = "FAILED" if summary is None else "FINISHED" if summary["finished"] else "KILLED"
        self._client.set_terminated(self._id, status)
        if summary:
            self._client.log_dict(self._id, summary, "summary.json")
