"""FeUdal Networks: a Worker under a stack of Managers."""
