"""Score models: the fusion network, its calibration, and the folder that holds them."""
