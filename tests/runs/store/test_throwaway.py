import pytest

from crashlab_runs.settings import ThrowawayRunsSettings
from crashlab_runs.store.database import open_database
from crashlab_runs.store.ledger import Overtaken
from tests.support.ledgers import Scribe


async def test_it_undoes_failed_work_and_leaves_nothing_on_disk(tmp_path):
    with open_database(ThrowawayRunsSettings(data_dir=tmp_path)) as database:
        scribe = await Scribe.of(database)
        head = await scribe.append((await scribe.open()).head, "swap", spend=5, used_quote_id="q")
        with pytest.raises(Overtaken):
            await scribe.append(head, "swap", spend=5, used_quote_id="q")

        assert await scribe.ledger.head(head.ref) == head
        assert await scribe.types(head) == ["start", "swap"]
        assert list(tmp_path.iterdir()) == []
