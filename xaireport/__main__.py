"""python -m xaireport, and the xaireport command."""

import gc
import os
import signal
import sys

from xaireport.cli.interruption import ending_on_interrupt


@ending_on_interrupt()
def start() -> None:
    # OpenMP's idle threads would otherwise spin on the cores that the helper processes need.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    # Imported here, so that Ctrl-C during the imports ends like any other.
    from xaireport.cli.main import main

    # A thread that hands figures to a helper needs the GIL often and briefly, and the helper idles while it waits.
    sys.setswitchinterval(0.001)
    try:
        main()
    finally:
        # The status is settled, and Ctrl-C while Python shuts down must not replace it.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        # Searching millions of objects for garbage is wasted on a process that ends.
        gc.freeze()


if __name__ == "__main__":
    start()
