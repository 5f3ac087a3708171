"""Decoding of the preferences, the view state and the recovery record."""

import json
import shutil
from pathlib import Path

import pytest
from factories import DATA_DIRECTORY, create_small_experiment

from csb_engine.persistence.session import Session
from csb_gui.desktop import user_paths
from csb_gui.desktop.decoding import decode_valid_fields
from csb_gui.desktop.preferences import Preferences, load_preferences, update_preferences
from csb_gui.document.document import DocumentOrigin
from csb_gui.document.view_state import ViewState
from csb_gui.sessions.recovery import attach_origin, read_origin


def test_preferences_of_version_2_are_migrated_without_loss():
    path = shutil.copy(DATA_DIRECTORY / "preferences-2.0.json", user_paths.get_preferences_path())
    expected = Preferences(
        theme="dark",
        text_size_percent=125,
        recent_files=("/home/user/Études/pricing.csb", "/home/user/models.toml"),
        last_directory="/home/user/Études",
        window_layout=tuple(json.loads(path.read_bytes())["layout"]),
    )
    assert load_preferences() == expected
    update_preferences()
    assert tuple(json.loads(path.read_bytes())) == Preferences.__struct_fields__
    assert load_preferences() == expected


@pytest.mark.parametrize(
    "invalid_data",
    [
        {"theme": "sepia"},
        {"theme": "\udcff"},
        {"text_size_percent": 110},
        {"text_size_percent": "125"},
        {"recent_files": ["a.csb", 1]},
        {"window_layout": None},
        {"unknown \udcff": 1},
    ],
)
def test_invalid_preference_affects_only_its_own_field(invalid_data):
    text = json.dumps(invalid_data | {"last_directory": "data"})
    user_paths.get_preferences_path().write_text(text)
    assert load_preferences() == Preferences(last_directory="data")


def test_preferences_keep_a_path_that_is_not_utf8():
    update_preferences(last_directory="caf\udce9", recent_files=("caf\udce9/a.csb",))
    assert load_preferences() == Preferences(
        last_directory="caf\udce9", recent_files=("caf\udce9/a.csb",)
    )


def test_view_state_uses_defaults_for_values_of_the_wrong_type():
    data = {"hidden_labels": ["UCB"], "log_x": 1, "run_index": True, "playhead": 2.0, "log_y": True}
    assert decode_valid_fields(data, ViewState) == ViewState(hidden_labels=("UCB",), log_y=True)


def test_recovery_record_keeps_its_keys_and_ignores_invalid_values():
    experiment = create_small_experiment()
    origin = DocumentOrigin(Path("a.csb"), "1f", "Pricing", is_recovered=True)
    session = attach_origin(Session(experiment), origin)
    assert session.view_state == {"origin": "a.csb", "fingerprint": "1f", "name": "Pricing"}
    assert read_origin(session) == origin
    damaged_session = Session(experiment, view_state={"origin": [1], "fingerprint": "1f"})
    assert read_origin(damaged_session) == DocumentOrigin(fingerprint="1f", is_recovered=True)
