name: Gatekeeper
description: Judges a pull request of a game bot from paired games, with no server.

inputs:
  seed-secret:
    description: Decides the confirmation seeds. Without it, as for a fork, the repository's id does.
    required: false
  budget:
    description: Stop as inconclusive after this long. The next run goes on from the cache.
    default: 330m

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@e797f83bcb11b83ae66e0230d6156d7c80228e7c # v6.0.0
      with:
        python-version: "3.11"
        update-environment: false

    # Outside the checkout, so that no file of the pull request is ever imported.
    - name: Install Gatekeeper
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv gatekeeper-venv
        gatekeeper-venv/bin/pip install --quiet \
          --constraint "$GITHUB_ACTION_PATH/requirements.lock" "$GITHUB_ACTION_PATH"

    - name: Restore the games played so far
      uses: actions/cache/restore@0057852bfaa89a56745cba8c7296529d2fc39830 # v4.3.0
      with:
        path: ${{ runner.temp }}/gatekeeper-state
        key: gatekeeper-${{ runner.os }}-${{ runner.arch }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: gatekeeper-${{ runner.os }}-${{ runner.arch }}-

    - name: Check the change
      shell: bash
      env:
        GATEKEEPER_HOME: ${{ runner.temp }}/gatekeeper-state/home
        GATEKEEPER_CACHE: ${{ runner.temp }}/gatekeeper-state/cache
        GATEKEEPER_SEED_SECRET: ${{ inputs.seed-secret }}
        BUDGET: ${{ inputs.budget }}
      run: |
        "$RUNNER_TEMP/gatekeeper-venv/bin/gatekeeper" gc --days 7
        exec "$RUNNER_TEMP/gatekeeper-venv/bin/gatekeeper" action --budget "$BUDGET" \
          --html "$RUNNER_TEMP/gatekeeper.html"

    - name: Keep the run's page
      if: always()
      uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
      with:
        name: gatekeeper-page
        path: ${{ runner.temp }}/gatekeeper.html
        if-no-files-found: ignore
        overwrite: true

    - name: Save the games, whatever the verdict
      if: always()
      uses: actions/cache/save@0057852bfaa89a56745cba8c7296529d2fc39830 # v4.3.0
      with:
        path: ${{ runner.temp }}/gatekeeper-state
        key: gatekeeper-${{ runner.os }}-${{ runner.arch }}-${{ github.run_id }}-${{ github.run_attempt }}
