"""The CNNs of Begazo et al. 2024."""
