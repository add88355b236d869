from crashlab_cli.main import app

app(prog_name="crashlab")
