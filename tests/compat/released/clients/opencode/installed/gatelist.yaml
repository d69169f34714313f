version: 1
model: openai-chat:scripted
default_agent: devops
skill_dirs: [.agents/skills, .opencode/skills]
agent_dirs: [.gatelist/agents]
servers:
  notes: {command: "@PYTHON@", args: [-I, notes.py], start_timeout: 60, call_timeout: 60, protocol: legacy}
  retired: {url: "http://127.0.0.1:1/mcp", headers: {Authorization: "Bearer ${RETIRED:-none}"}, disabled: true}
toolsets:
  research: [read, grep, "web_*", "notes__*"]
ceiling:
  rules:
    - {pattern: "*", when: {path: [".env*", "!.env.example"]}, action: deny, reason: No secrets.}
channels:
  slack: {tools: {disabled: [bash]}}
agents:
  reviewer:
    name: Code reviewer
    description: Reads, and changes nothing.
    prompt: You review.
    tools: {toolset: research}
    skills: {categories: [poetry], preload: [haiku]}
    mcp: {allowed: [notes/find], required: [notes], on_missing: refuse}
  devops:
    skills: {disabled: [payroll]}
    mcp: {disabled: [notes/erase]}
    rules:
      - {pattern: "tools:bash", when: {command: "git reset*"}, action: deny}
      - {pattern: "tools:bash", when: {command: "git push*"}, action: ask}
      - {pattern: "tools:web_fetch", when: {host: "*.internal"}, action: deny}
      - {pattern: "mcp:notes/find", when: {args: {word: salary}}, action: deny}
  unattended: {extends: devops, permission_mode: plan}
  lead: {tools: {enabled: []}, agents: {independent: [builder]}}
  builder:
    tools: {disabled: [write]}
    hooks:
      before_tool: [{command: "exit 2", pattern: "tools:edit", timeout: 60}]
      after_tool: [{command: "cat >> results.jsonl"}]
tests:
  - {agent: reviewer, key: "mcp:notes/find", expect: allow}
  - {agent: reviewer, key: "mcp:notes/erase", expect: deny}
  - {agent: reviewer, key: "tools:write", expect: deny}
  - {agent: reviewer, key: "skills:haiku", expect: allow}
  - {agent: reviewer, key: "skills:payroll", expect: deny}
  - {agent: devops, key: "tools:read", args: {path: .env}, expect: deny}
  - {agent: devops, key: "tools:read", args: {path: .env.example}, expect: allow}
  - {agent: devops, key: "tools:bash", args: {command: git -C . push}, expect: ask}
  - {agent: devops, key: "tools:bash", channel: slack, expect: deny}
  - {agent: devops, key: "tools:web_fetch", args: {url: "https://wiki.internal/"}, expect: deny}
  - {agent: devops, key: "mcp:notes/find", args: {word: salary}, expect: deny}
  - {agent: devops, key: "mcp:retired/any", expect: deny}
  - {agent: unattended, key: "tools:write", expect: deny}
  - {agent: unattended, key: "skills:payroll", expect: deny}
  - {agent: builder, via: [lead], key: "tools:read", expect: allow}
  - {agent: builder, via: [reviewer], key: "tools:bash", expect: deny}
  - {agent: older, key: "tools:read", expect: allow}
  - {agent: older, key: "tools:grep", expect: deny}
