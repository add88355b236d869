from pathlib import Path
from typing import Annotated

import typer

from crashlab_cli.options import with_settings
from crashlab_cli.terminal import Exit, fail, out
from crashlab_host.envoy.settings import EnvoySettings
from crashlab_kit.text import printable

app = typer.Typer()


@app.command()
@with_settings
def envoy(
    folder: Annotated[Path, typer.Argument(help="Where to write it.", show_default=False)],
    *,
    settings: EnvoySettings,
) -> None:
    """Write the configuration of an Envoy in front of the gateways and the policy service."""
    from crashlab_host.envoy.files import write_envoy_files
    from crashlab_kit.errors import StartupError

    try:
        bootstrap = write_envoy_files(settings, folder)
    except StartupError as error:
        fail(str(error), Exit.WRONG_CALL)
    out.print(printable(f"Wrote {bootstrap}."), soft_wrap=True)
