"""The parallel networks of Bautista, Lee and Shin 2022."""
