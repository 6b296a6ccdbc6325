"""Re-exports `blank_recording`, which lives in `record`."""

from collector.recorder.record import blank_recording

__all__ = ["blank_recording"]
