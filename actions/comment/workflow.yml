# Copy this to .github/workflows/skills-diff.yml, and fill in OWNER and COMMIT.
name: Show changed skills
on:
  # This event gives a fork's pull request a token that can comment. Add no step that checks out or runs the fork's code.
  pull_request_target:
    paths: ["**.skillmount.lock.yaml"]
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: skills-diff-${{ github.event.pull_request.number }}
  cancel-in-progress: true
jobs:
  diff:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: OWNER/skillmount/actions/comment@COMMIT
        with:
          sources: github.com
