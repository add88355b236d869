"""Bounds on the work that a service holds. Past one, a quick no is kinder than a slow answer."""

from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.settings import ProcessSettings
from crashlab_kit.telemetry.metrics import IN_FLIGHT, SHED


class Overloaded(ServiceError):
    """The call was never begun, so it is safe to make again, whatever it does."""

    def __init__(self, service: str) -> None:
        super().__init__(Code.UNAVAILABLE, f"The {service} service is busy. Try again shortly.")


class Slots:
    """`with slots:` holds one, or raises Overloaded. For use from one event loop."""

    def __init__(self, service: str, kind: str, count: int) -> None:
        self._service = service
        self._free = count
        self._shed = SHED.labels(service, kind)
        IN_FLIGHT.labels(service, kind).set_function(lambda: count - self._free)

    def __enter__(self) -> None:
        if not self._free:
            self._shed.inc()
            raise Overloaded(self._service)
        self._free -= 1

    def __exit__(self, *_error: object) -> None:
        self._free += 1


class Capacity:
    """Streams last as long as a run, so they are counted apart and cannot starve calls."""

    def __init__(self, service: str, settings: ProcessSettings) -> None:
        self.calls = Slots(service, "calls", settings.max_in_flight)
        self.streams = Slots(service, "streams", settings.max_streams)
