"""Read the logs of Inspect and promptfoo by their schemas."""

from csb_engine.importing.evaluation_logs.formats import detect_log_format, open_evaluation_logs

__all__ = ["detect_log_format", "open_evaluation_logs"]
