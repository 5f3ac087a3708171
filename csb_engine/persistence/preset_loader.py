"""Loading of the preset experiments."""

from functools import cache

from csb_engine.model.experiment import Experiment
from csb_engine.model.preset_catalogue import get_preset_path
from csb_engine.persistence.experiment_file import read_experiment


@cache
def load_preset(name: str) -> Experiment:
    return read_experiment(get_preset_path(name))
