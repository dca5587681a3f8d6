name: release
version: 1.0.0
display_name: Release Desk
description: Triage bugs, write changelogs and ship releases
keywords: [version, hotfix]

context:
  skill_loading: lazy
  history_window: 8
  memory_policy: summary_plus_query
  max_tokens: 3000

soul: soul.md
default_mode: normal
modes:
  normal: Propose each step, and wait for a yes before anything is published.
  freeze:
    prompt: The release is frozen. Only blockers may change it.
    skills: [triage, ship]

provided_skills: [triage, changelog, ship]

permissions:
  files: [CHANGELOG.md]
  network: [tracker.example.com]

tools:
  - name: edit_changelog
    description: Replace one version's section of CHANGELOG.md
    permissions: [files]
    parameters:
      type: object
      properties:
        version: {type: string}
        text: {type: string}
      required: [version, text]
  - name: update_ticket
    description: Set a ticket's severity in the tracker
    permissions: [network]
    parameters:
      type: object
      properties:
        id: {type: integer}
        severity: {type: string, enum: [blocker, major, minor]}
      required: [id, severity]

memory:
  files: [memory/team.md]

# Until release.db exists, the queries run on what schema.sql makes.
database: release.db
schema:
  file: schema.sql
queries:
  open_tickets:
    sql: SELECT id, severity, title FROM tickets WHERE fixed_in IS NULL ORDER BY id
    limit: 10
  named_tickets:
    description: those whose component the message names
    sql: SELECT id, title, fixed_in FROM tickets WHERE instr(lower(:message), component) ORDER BY id DESC
    limit: 5
  fixes:
    sql: SELECT id, component, title FROM tickets WHERE fixed_in = :version ORDER BY component
    params: {version: next}

fast_paths:
  menu: menu.json
  i18n: i18n
  default_locale: en
