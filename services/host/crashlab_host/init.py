"""Being process 1, as in a container. It inherits every orphan, and must collect their statuses."""

import os
import signal

_PASSED_ON = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)


def reap_orphans_if_init() -> None:
    """As process 1, go on in a child, and stay behind only to reap. Call it before any thread.

    One process cannot do both, since it would take the statuses that its event loop waits for.
    """
    if os.getpid() != 1 or (child := os.fork()) == 0:
        return
    awaited = {*_PASSED_ON, signal.SIGCHLD}
    signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    while True:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                status = os.waitstatus_to_exitcode(ended[1])
                os._exit(status if status >= 0 else 128 - status)
        received = signal.sigwaitinfo(awaited)
        # A terminal's Ctrl-C comes from the kernel, and has reached the child already.
        if received.si_signo != signal.SIGCHLD and received.si_code <= 0:
            os.kill(child, received.si_signo)
