# `docker compose up --build` trains on one GPU, with TensorBoard at http://localhost:6006. See docs/docker.md.
name: fun

x-common: &common
  build:
    context: .
    args:
      TORCH: ${TORCH:-}
      EXTRAS: ${EXTRAS:-}
      FUN_COMMIT: ${FUN_COMMIT:-}
  init: true

services:
  train:
    <<: *common
    # Without a GPU that it can use, the job stops. Only TORCH=cpu or DEVICE=cpu trains on the CPU.
    command: train device=${DEVICE:-${TORCH:-cuda}} run_dir=/runs/${RUN:-pong} ${OVERRIDES:-}
    volumes:
      - runs:/runs
    stop_grace_period: 30s
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

  tensorboard:
    <<: *common
    entrypoint: [tensorboard]
    command: [--logdir=/runs, --host=0.0.0.0, --port=6006]
    volumes:
      - runs:/runs:ro
    ports:
      - 127.0.0.1:6006:6006  # TensorBoard has no login

volumes:
  runs:
