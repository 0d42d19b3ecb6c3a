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
        # The job's own environment is left as it is, so Python's library is named here.
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -m venv gatekeeper-venv
        gatekeeper-venv/bin/pip install --quiet \
          --constraint "$GITHUB_ACTION_PATH/requirements.lock" "$GITHUB_ACTION_PATH"

    # Without it, the check says that a game's commands are not confined, and goes on.
    - name: Install bubblewrap
      if: runner.os == 'Linux' && runner.environment == 'github-hosted'
      continue-on-error: true
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/get-bubblewrap"'

    - id: games
      name: Restore the games played so far
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/gatekeeper-home
        key: gatekeeper-games-${{ runner.os }}-${{ runner.arch }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: gatekeeper-games-${{ runner.os }}-${{ runner.arch }}-

    - id: compiled
      name: Restore the compiled compiler
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: |
          ${{ runner.temp }}/gatekeeper-cache/*
          !${{ runner.temp }}/gatekeeper-cache/tools
        key: gatekeeper-compiled-${{ runner.os }}-${{ runner.arch }}-newest
        restore-keys: gatekeeper-compiled-${{ runner.os }}-${{ runner.arch }}-

    - name: Check the change
      shell: bash
      env:
        GATEKEEPER_HOME: ${{ runner.temp }}/gatekeeper-home
        GATEKEEPER_CACHE: ${{ runner.temp }}/gatekeeper-cache
        GATEKEEPER_SEED_SECRET: ${{ inputs.seed-secret }}
        # Only the merge queue and a push need it, to read the pull request's pass.
        GITHUB_TOKEN: ${{ github.event_name != 'pull_request' && github.token || '' }}
        PYTHON: ${{ steps.python.outputs.python-path }}
        BUDGET: ${{ inputs.budget }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        gatekeeper="$RUNNER_TEMP/gatekeeper-venv/bin/gatekeeper"
        # Games use these tools once they are there, and do without them until then.
        "$gatekeeper" fetch-native >"$RUNNER_TEMP/gatekeeper-native.log" 2>&1 &
        exec "$gatekeeper" action --budget "$BUDGET" --html "$RUNNER_TEMP/gatekeeper.html" \
          --hand-over "$RUNNER_TEMP/gatekeeper-pass.json"

    # Enterprise Server takes neither of these two uploads, which must not fail a pass.
    - name: Keep the pass for the merge queue
      if: github.event_name == 'pull_request'
      continue-on-error: true
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: gatekeeper-pass-${{ github.event.pull_request.head.sha }}
        path: ${{ runner.temp }}/gatekeeper-pass.json
        overwrite: true

    - name: Keep the run's page
      if: always()
      continue-on-error: true
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: gatekeeper-page
        path: ${{ runner.temp }}/gatekeeper.html
        if-no-files-found: ignore
        overwrite: true

    # A restore that was cancelled half way must not become the newest entry.
    - name: Save the games, whatever the verdict
      if: always() && steps.games.outcome == 'success'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/gatekeeper-home
        key: ${{ steps.games.outputs.cache-primary-key }}

    - id: large
      name: Name the compiled compiler by its large files
      if: always() && steps.compiled.outcome == 'success'
      shell: bash
      run: |
        mkdir -p "$RUNNER_TEMP/gatekeeper-cache/modules" && cd "$_"
        files=$(find . -name '*.cwasm' -size +20M | sort | sha256sum | cut -c-16)
        echo "key=gatekeeper-compiled-$RUNNER_OS-$RUNNER_ARCH-$files" >>"$GITHUB_OUTPUT"

    - name: Save the compiled compiler, if it is new
      if: always() && steps.large.outputs.key && steps.large.outputs.key != steps.compiled.outputs.cache-matched-key
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: |
          ${{ runner.temp }}/gatekeeper-cache/*
          !${{ runner.temp }}/gatekeeper-cache/tools
        key: ${{ steps.large.outputs.key }}
