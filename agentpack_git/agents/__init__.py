"""All that is known of each coding agent.

`table` lists the agents. `launch` starts one, `headless` runs it unattended, and `replies` reads its answer.
`recipes` says what each gets in a project's files, as `inserts`.
"""
