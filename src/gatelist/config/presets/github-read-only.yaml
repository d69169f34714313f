agents:
  github-read-only:
    description: Lets the gh command and GitHub's MCP server read, and denies all else that they do.
    rules:
      # The server's tools come first, so that no `command` argument can speak for one.
      - {pattern: "mcp:*[Gg]it[Hh]ub*/get_*", action: allow}
      - {pattern: "mcp:*[Gg]it[Hh]ub*/list_*", action: allow}
      - {pattern: "mcp:*[Gg]it[Hh]ub*/search_*", action: allow}
      - {pattern: "mcp:*[Gg]it[Hh]ub*/issue_read", action: allow}
      - {pattern: "mcp:*[Gg]it[Hh]ub*/pull_request_read", action: allow}
      - {pattern: "mcp:*[Gg]it[Hh]ub*/actions_get", action: allow}
      - {pattern: "mcp:*[Gg]it[Hh]ub*/actions_list", action: allow}
      - {pattern: "mcp:*[Gg]it[Hh]ub*/projects_get", action: allow}
      - {pattern: "mcp:*[Gg]it[Hh]ub*/projects_list", action: allow}
      - {pattern: "mcp:*[Gg]it[Hh]ub*/prompts/*", action: allow}
      - {pattern: "mcp:*[Gg]it[Hh]ub*/resources/*", action: allow}
      - {pattern: "mcp:*[Gg]it[Hh]ub*/?*", action: deny, reason: GitHub is read-only here.}
      - pattern: "*"
        action: deny
        reason: This request could change something on GitHub.
        when:
          command:
            - gh api* -X*
            - gh api* -iX*
            - gh api* --method*
            - gh api* -[fF]*
            - gh api* -i[fF]*
            - gh api* --field*
            - gh api* --raw-field*
            - gh api* --input*
      - pattern: "*"
        action: deny
        reason: This prints the token, with which anything could be changed.
        when:
          command: [gh auth status* -t*, gh auth status* -at*, gh auth status* --show-token*]
      - pattern: "*"
        action: allow
        reason: This only reads from GitHub.
        when:
          command:
            - gh --help
            - gh --version
            - gh version
            - gh help *
            - gh api *
            - gh auth status *
            - gh status *
            - gh search *
            - gh pr list *
            - gh pr view *
            - gh pr diff *
            - gh pr checks *
            - gh pr status *
            - gh pr checkout *
            - gh issue list *
            - gh issue view *
            - gh issue status *
            - gh repo list *
            - gh repo view *
            - gh repo clone *
            - gh run list *
            - gh run view *
            - gh run watch *
            - gh run download *
            - gh workflow list *
            - gh workflow view *
            - gh release list *
            - gh release view *
            - gh release download *
            - gh gist list *
            - gh gist view *
            - gh project list *
            - gh project view *
            - gh project item-list *
            - gh ruleset list *
            - gh ruleset view *
            - gh label list *
            - gh cache list *
      - {pattern: "*", when: {command: gh *}, action: deny, reason: GitHub is read-only here.}
