"""The `jumar` command."""

from jumar._cli.app import app


def main() -> None:
    app()
