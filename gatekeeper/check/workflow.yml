# Judges each pull request from real games. Make the job `gatekeeper` a required check.
name: Gatekeeper

# No path filter and no `if`: a job that is skipped satisfies a required check.
on:
  pull_request:
    types: [opened, reopened, synchronize, ready_for_review, edited]
  merge_group:
  # What lands without a pass is judged on its commit. Name only the default branch.
  push:
    branches: [main]

permissions:
  contents: read
  # So that the merge queue and a merge's push can read a pull request's pass.
  actions: read
  pull-requests: read

concurrency:
  group: gatekeeper-${{ github.event.pull_request.number || github.sha }}
  # An edit of the title or the description is no reason to stop a run.
  cancel-in-progress: ${{ github.event.action != 'edited' || github.event.changes.base != null }}

jobs:
  gatekeeper:
    # A push's check must not count for a pull request whose head is that commit.
    name: ${{ github.event_name == 'push' && 'gatekeeper (push)' || 'gatekeeper' }}
    runs-on: ubuntu-latest
    timeout-minutes: 350
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/REPO@REF
        with:
          seed-secret: ${{ secrets.GATEKEEPER_SEED_SECRET }}
