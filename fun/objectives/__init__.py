"""Pure maths on time-major tensors: T steps, B envs."""
