"""The session file: a zip archive of one JSON document and plain NumPy arrays."""

from csb_engine.persistence.session.contents import HistoryEntry, Session
from csb_engine.persistence.session.loading import load_session
from csb_engine.persistence.session.saving import save_session, trim_history
from csb_engine.persistence.session.schema import SESSION_SUFFIX

__all__ = [
    "SESSION_SUFFIX",
    "HistoryEntry",
    "Session",
    "load_session",
    "save_session",
    "trim_history",
]
