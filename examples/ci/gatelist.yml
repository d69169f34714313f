# Copy this to .github/workflows/, and set the repository variable GATELIST_SOURCE to the git URL
# that you install gatelist from, with a commit: git+https://HOST/OWNER/gatelist@COMMIT
name: gatelist

on:
  pull_request:
  pull_request_review:
    types: [submitted, edited, dismissed]

permissions:
  contents: read
  pull-requests: read

jobs:
  policy:
    runs-on: ubuntu-latest
    env:
      BASE: ${{ github.event.pull_request.base.sha }}
      HEAD: ${{ github.event.pull_request.head.sha }}
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false

      - name: Install gatelist
        env:
          SOURCE: ${{ vars.GATELIST_SOURCE }}
        run: pipx install "$SOURCE"

      - name: Read the widenings that reviewers have accepted
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          AUTHOR: ${{ github.event.pull_request.user.login }}
        # Only each person's last approval or objection counts, and only from the team.
        run: |
          gh api --paginate "repos/$GITHUB_REPOSITORY/pulls/$NUMBER/reviews" |
            jq --slurp --raw-output --arg author "$AUTHOR" '
              add | map(select(.state != "COMMENTED")) | group_by(.user.login) | map(last)[]
              | select(.state == "APPROVED" and .user.login != $author and .user.type == "User")
              | select(.author_association | IN("OWNER", "MEMBER", "COLLABORATOR"))
              | .body | scan("gatelist-accept ([0-9a-f]{32})")[0] | "--accept=\(.)"
            ' > "$RUNNER_TEMP/accepted"

      - name: Prove that access does not widen
        shell: bash
        run: |
          mapfile -t accepted < "$RUNNER_TEMP/accepted"
          gatelist diff --markdown "${accepted[@]}" "$(git merge-base "$BASE" "$HEAD")" "$HEAD" |
            tee -a "$GITHUB_STEP_SUMMARY"

      - name: Check the policy and the wiring
        if: ${{ !cancelled() }}
        run: |
          gatelist doctor --ci
          gatelist test
