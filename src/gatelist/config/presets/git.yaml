agents:
  git:
    description: Denies forced pushes. Asks before deleting remote branches, pushing to main and discarding work.
    rules:
      - pattern: "*"
        action: deny
        reason: A forced push can destroy other people's commits.
        when:
          command: [git push --force*, git push -f *, git push --mi*, git push * +*]
      - pattern: "*"
        action: ask
        reason: This deletes a remote branch.
        when:
          command: [git push --de*, git push -d *, git push --pru*, "git push * :*"]
      - pattern: "*"
        action: ask
        reason: This pushes to the main branch.
        when:
          command:
            - "git push *[ :]main *"
            - "git push *[ :]master *"
            - git push *heads/main *
            - git push *heads/master *
            - git push --all *
            - git push --branches *
      - pattern: "*"
        action: ask
        reason: This discards work.
        when:
          command:
            - git reset --ha*
            - git clean -f *
            - git clean --f*
            - git checkout* . *
            - git checkout* ./ *
            - git checkout* -- ?*
            - git checkout -f *
            - git checkout --force *
            - git switch -f *
            - git switch --force *
            - git switch --discard*
            - git restore -W *
            - git restore --w*
            - git stash drop *
            - git stash clear *
            - git branch -D *
            - git worktree remove -f *
            - git worktree remove --force *
            - git reflog expire *
            - git reflog delete *
      - pattern: "*"
        action: allow
        reason: This only takes a change out of the index.
        when:
          command: [git restore --staged *, git restore -S *, git restore * --staged]
      - {pattern: "*", when: {command: git restore ?*}, action: ask, reason: This discards work.}
