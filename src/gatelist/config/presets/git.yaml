agents:
  git:
    description: Denies forced pushes. Asks before deleting remote branches, pushing to main and discarding work.
    rules:
      - pattern: "*"
        action: deny
        reason: A forced push can destroy other people's commits.
        when:
          command:
            - git push* --force*
            - git push* -f*
            - git push* -[uvq]f*
            - git push* --mirror*
            - git push * +*
      - pattern: "*"
        action: ask
        reason: This deletes a remote branch.
        when:
          command:
            - git push* --delete*
            - git push* -d *
            - git push* --prune*
            - "git push * :*"
      - pattern: "*"
        action: ask
        reason: This pushes to the main branch.
        when:
          command:
            - "git push *[ :]main *"
            - "git push *[ :]master *"
            - git push *refs/heads/main *
            - git push *refs/heads/master *
            - git push* --all *
      - pattern: "*"
        action: ask
        reason: This discards work.
        when:
          command:
            - git reset* --hard *
