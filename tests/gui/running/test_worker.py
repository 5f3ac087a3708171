"""The simulation worker thread."""

from unittest.mock import Mock

from csb_gui.running.worker import SimulationWorker


def test_a_stop_request_tolerates_the_thread_ending_meanwhile():
    class ResultsThatEndTheThread:
        @property
        def completed_rounds(self):
            worker._simulation = None  # as ``run`` does when it returns
            return 10

    worker = SimulationWorker(ResultsThatEndTheThread())
    worker._simulation = simulation = Mock()
    worker.request_stop()
    simulation.halt.assert_called_once()
