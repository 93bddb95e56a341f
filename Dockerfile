# See docs/docker.md. torch's wheels carry CUDA, so the base needs only Python.
ARG BASE=python:3.14-slim-bookworm

FROM ${BASE} AS venv
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python3 -m venv /opt/venv


# A stage of its own, so that an edit elsewhere in pyproject.toml installs nothing again.
FROM venv AS requirements
COPY pyproject.toml /
# Extras of pyproject.toml, as in "wandb,onnx".
ARG EXTRAS=""
RUN python -c "import pathlib, sys, tomllib; \
project = tomllib.loads(pathlib.Path('/pyproject.toml').read_text())['project']; \
extras = [project['optional-dependencies'][name] for name in sys.argv[1].replace(',', ' ').split()]; \
print(*sum(extras, project['dependencies']), sep='\n')" "joblib,$EXTRAS" > /requirements.txt


FROM venv AS wheel
COPY . /src
# The commit that runs will record. .git is not part of the build context.
ARG FUN_COMMIT=""
RUN pip wheel --no-deps --wheel-dir /wheel /src


FROM venv
# The newest release to take. Builds for older drivers end at an earlier one.
ARG TORCH_VERSION=2.16.0
# Empty takes PyPI's torch, which is built for CUDA 13. `cpu` makes a CPU image, and `cu126` suits older drivers.
ARG TORCH=""
ARG TORCH_INDEX=https://download.pytorch.org/whl
RUN pip install ${TORCH:+--index-url "$TORCH_INDEX/$TORCH"} "torch<=$TORCH_VERSION"

COPY --from=requirements /requirements.txt /opt/pins/
COPY constraints.txt constraints-image.txt /opt/pins/
RUN cd /opt/pins \
 && sed -i "/^torch==/d" constraints.txt \
 && pip install -r requirements.txt -c constraints.txt -c constraints-image.txt

# Any uid may start a run in a new volume.
RUN useradd --uid 1000 --user-group --no-create-home --home-dir /tmp fun && install -d -m 1777 /runs

COPY --from=wheel /wheel /opt/wheel
RUN pip install --no-deps /opt/wheel/*.whl && pip check

# Libraries look these up in /etc/passwd otherwise, where a uid given with --user has no entry.
ENV USER=fun HOME=/tmp TORCHINDUCTOR_CACHE_DIR=/tmp/torchinductor
# Your own envs, networks and agents can be imported from /code.
ENV PYTHONPATH=/code PYTHONUNBUFFERED=1
# GKE mounts the driver here, and leaves it to the image to look.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
# A number, so that Kubernetes can verify runAsNonRoot.
USER 1000:1000
# From here, fun's default folder ./runs is the volume.
WORKDIR /
VOLUME /runs
# No shell in between, or SIGTERM would not reach the trainer.
ENTRYPOINT ["fun"]
CMD ["--help"]
