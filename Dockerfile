# See docs/docker.md. torch's wheels carry CUDA, so the base needs only Python.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS venv
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python3 -m venv /opt/venv


# A stage of its own, so that an edit elsewhere in pyproject.toml does not install torch again.
FROM venv AS requirements
COPY pyproject.toml /
RUN python -c "import pathlib, tomllib; \
project = tomllib.loads(pathlib.Path('/pyproject.toml').read_text())['project']; \
print(*project['dependencies'], *project['optional-dependencies']['joblib'], sep='\n')" > /requirements.txt


FROM venv AS wheel
COPY . /src
# The commit that runs will record. .git is not part of the build context.
ARG FUN_COMMIT=""
RUN pip wheel --no-deps --wheel-dir /wheel /src


FROM venv
COPY --from=requirements /requirements.txt /opt/pins/
COPY constraints.txt constraints-image.txt /opt/pins/
# Empty takes PyPI's torch, which is built for CUDA. `cpu` makes a CPU image.
ARG TORCH=""
ARG TORCH_INDEX=https://download.pytorch.org/whl
RUN cd /opt/pins \
 && if [ -n "$TORCH" ]; then pip install --no-deps --index-url "$TORCH_INDEX/$TORCH" -c constraints.txt torch; fi \
 && pip install -r requirements.txt -c constraints.txt -c constraints-image.txt

# Any uid may start a run in a new volume.
RUN useradd --uid 1000 --user-group --no-create-home --home-dir /tmp fun && install -d -m 1777 /runs

COPY --from=wheel /wheel /opt/wheel
RUN pip install --no-deps /opt/wheel/*.whl && pip check

# Libraries look these up in /etc/passwd otherwise, where a uid given with --user has no entry.
ENV USER=fun HOME=/tmp TORCHINDUCTOR_CACHE_DIR=/tmp/torchinductor
ENV PYTHONUNBUFFERED=1
# A number, so that Kubernetes can verify runAsNonRoot.
USER 1000:1000
# From here, fun's default folder ./runs is the volume.
WORKDIR /
VOLUME /runs
# No shell in between, or SIGTERM would not reach the trainer.
ENTRYPOINT ["fun"]
CMD ["--help"]
