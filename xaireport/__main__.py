"""python -m xaireport, and the xaireport command."""

from xaireport.cli.interruption import ending_on_interrupt


@ending_on_interrupt()
def start() -> None:
    # Imported here, so that Ctrl-C during the imports ends like any other.
    from xaireport.cli.main import main

    main()


if __name__ == "__main__":
    start()
