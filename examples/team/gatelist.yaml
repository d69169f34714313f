version: 1

servers:
  git: {command: mcp-server-git}
  time: {command: mcp-server-time, args: [--local-timezone, UTC]}

# Binds every agent.
ceiling:
  rules:
    - {pattern: "*", when: {path: .env}, action: deny, reason: Secrets stay out of the context.}
  # The operating system holds the rules too, for any program that an agent starts.
  sandbox: {mode: auto}

agents:
  reviewer:
    name: Code reviewer
    description: Reads code and its history, and changes nothing.
    tools: {toolset: read_only}
    skills: {categories: [review]}
    mcp:
      allowed: ["git/git_diff*", git/git_log, git/git_show, git/git_status]
      required: [git]

  devops:
    name: DevOps engineer
    description: Builds and ships. Asks before it pushes.
    skills: {disabled: [prod-deploy]}
    mcp: {disabled: [git/git_reset]}
    rules:
      - {pattern: "tools:bash", when: {command: "git reset*"}, action: deny}
      - {pattern: "tools:bash", when: {command: "git push*"}, action: ask}
      - {pattern: "mcp:git/git_commit", action: ask}

  support:
    name: Support writer
    description: Answers customers from the documentation.
    tools: {allowed: [read, grep, web_fetch]}
    skills: {categories: [writing]}
    mcp: {allowed: [time]}

tests:
  - {agent: reviewer, key: "mcp:git/git_status", expect: allow}
  - {agent: reviewer, key: "mcp:git/git_reset", expect: deny}
  - {agent: devops, key: "tools:bash", args: {command: git -C . push}, expect: ask}
  - {agent: support, key: "tools:read", args: {path: .env}, expect: deny}
