# Copy this to .github/workflows/skills-update.yml, and fill in OWNER and COMMIT.
name: Update skills
on:
  schedule:
    - cron: "17 6 * * 1"
  workflow_dispatch:
permissions:
  contents: write
  pull-requests: write
concurrency: skills-update
jobs:
  update:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: OWNER/skillmount/actions/update@COMMIT
        with:
          sources: github.com
