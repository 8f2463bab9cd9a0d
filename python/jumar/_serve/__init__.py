"""The `/evaluate` service: it scores an Ascend C operator that it is sent."""
