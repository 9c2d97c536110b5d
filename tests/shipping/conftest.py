import pytest
import typer.main

from bot.settings import Settings, load_settings
from cli.main import app


@pytest.fixture
def accepted(monkeypatch, tmp_path):
    """Parses a container's arguments and variables as the product would. Gives the options."""

    def parse(arguments, variables):
        name, *rest = arguments
        options = typer.main.get_command(app).commands[name].make_context(name, rest).params
        (tmp_path / "secret").write_text("long enough for any secret")
        with monkeypatch.context() as patch:
            for variable, value in variables.items():
                if variable.startswith("RISKLINE_"):
                    assert variable.removeprefix("RISKLINE_").lower() in Settings.model_fields
                    is_file = variable.endswith("_FILE")
                    patch.setenv(variable, str(tmp_path / "secret") if is_file else value)
            return options, load_settings()

    return parse
