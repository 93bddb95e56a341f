"""z_t = f(x_t): from a batch of observations to features [N, features]."""
