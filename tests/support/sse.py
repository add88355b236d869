"""Reading a run's event stream as strictly as the API describes it."""

import json


def messages(reply):
    seq = None
    for line in reply.iter_lines():
        assert not line.startswith("event:")
        if line.startswith("id: "):
            seq = int(line[4:])
        elif line.startswith("data: "):
            event = json.loads(line[6:])
            assert event["seq"] == seq
            yield event
