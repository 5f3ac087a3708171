"""The panel of experiment parameters and policy settings."""
