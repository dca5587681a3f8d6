"""`python -m agentpack_git` is `git agentpack`."""

from agentpack_git.cli import main

if __name__ == "__main__":
    main()
