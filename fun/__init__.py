"""FeUdal Networks (Vezhnevets et al. 2017)."""

__version__ = "0.1.0"
