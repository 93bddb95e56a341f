"""FeUdal Networks (Vezhnevets et al. 2017)."""
