"""The `ratetraps` command. This file imports little, so that Ctrl-C is handled from the start."""

import sys


def main() -> None:
    try:
        import signal

        # Ctrl-C waits until the imports end. An interrupted import can swallow KeyboardInterrupt,
        # or turn it into another error.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        from ratetraps.cli.app import run

        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        run()
    except KeyboardInterrupt:
        sys.exit(130)
