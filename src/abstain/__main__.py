"""`python -m abstain` is the `abstain` command."""

from abstain._cli.main import main

if __name__ == "__main__":
    main()
