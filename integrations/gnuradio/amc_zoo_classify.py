"""A GNU Radio block that classifies its input. GNU Radio has its own Python, so `amc-zoo` is a subprocess."""

import json
import shlex
import subprocess
import threading
import time
from contextlib import suppress

import numpy as np
import pmt
from gnuradio import gr

_WORK_DONE = -1
_POLL_SECONDS, _IDLE_SECONDS = 0.005, 2.0


class Classify(gr.basic_block):
    """Publishes each JSON line of `amc-zoo classify -` as a PMT dictionary on the port `signals`.

    Args:
        sample_rate, frequency: in Hz. A frequency of 0 is unknown.
        options: further options of `classify`, as in a shell.
        executable: the path of `amc-zoo`.
    """

    def __init__(
        self, sample_rate: float, frequency: float = 0, options: str = "", executable: str = "amc-zoo"
    ) -> None:
        gr.basic_block.__init__(self, name="amc_zoo_classify", in_sig=[np.complex64], out_sig=None)
        self._command = [executable, "classify", "-", "--json", "--format", "cf32", "--rate", str(sample_rate)]
        self._command += ["--frequency", str(frequency)] if frequency else []
        self._command += shlex.split(options)
        self._port = pmt.intern("signals")
        self.message_port_register_out(self._port)
        self._write_time = time.monotonic()
        self._start_process()  # here, so that a wrong executable raises in the caller's thread

    def start(self) -> bool:
        self._write_time = time.monotonic()
        return True

    def stop(self) -> bool:
        """End the stream, and wait for its last lines."""
        with suppress(BrokenPipeError):
            self._process.stdin.close()
        self._publisher.join()
        self._process.wait()
        return True

    def general_work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        # The scheduler stops the receivers of messages before it calls `stop`, and Python cannot query whether the
        # source has ended. One sample is therefore left unconsumed, which keeps the flowgraph running until the
        # input has been idle for `_IDLE_SECONDS` and the last lines are published.
        samples = input_items[0][:-1]
        if len(samples):
            if self._process.stdin.closed:
                self._start_process()
            try:
                self._process.stdin.write(samples.tobytes())
                self._process.stdin.flush()
            except BrokenPipeError:  # `classify` has printed its error, or has reached the end of --time
                self.stop()
                return _WORK_DONE
            self._write_time = time.monotonic()
            self.consume_each(len(samples))
        elif time.monotonic() - self._write_time < _IDLE_SECONDS:
            time.sleep(_POLL_SECONDS)
        else:
            self.stop()
            self.consume_each(1)
        return 0

    def _start_process(self) -> None:
        self._process = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._publisher = threading.Thread(target=self._publish_lines, daemon=True)
        self._publisher.start()

    def _publish_lines(self) -> None:
        with self._process.stdout as lines:
            for line in lines:
                self.message_port_pub(self._port, pmt.to_pmt(json.loads(line)))
