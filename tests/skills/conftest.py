from skill_desk import add_skill, desk, opened  # noqa: F401
