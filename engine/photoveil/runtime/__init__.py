"""Devices, threads, CUDA graphs, and the models that are loaded."""
