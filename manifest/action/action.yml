name: premerge
description: Checks whether a pull request can be merged and, given a model, reviews it.
branding:
  icon: git-merge
  color: purple

inputs:
  model:
    description: The model's name, or `copilot` for the organization's Copilot plan. With none, only the check runs.
  model-url:
    description: An OpenAI-compatible server, such as https://api.openai.com/v1.
  model-key:
    description: That server's key. Pass a secret.
  fail-on:
    description: Also fail while a finding of this severity or worse is open (`high`, `medium` or `low`).
  focus:
    description: What the model should look at most closely.
  budget:
    description: The most tokens to spend on one review. 0 is no limit.
  pull-request:
    description: The pull request's number, for an event that has none.
  token:
    description: Reads the code and posts the review.
    default: ${{ github.token }}

# Inputs reach the steps only through `env`. Nothing is checked out, and no step runs in the workspace.
runs:
  using: composite
  steps:
    - name: Install premerge
      shell: bash
      working-directory: ${{ runner.temp }}
      run: |
        python3 -I -c 'import sys; sys.exit(sys.version_info < (3, 11) and "premerge needs Python 3.11 or newer: run actions/setup-python first.")'
        python3 -I -m venv premerge-venv
        premerge-venv/bin/pip install --quiet --disable-pip-version-check --no-compile \
          --constraint "$GITHUB_ACTION_PATH/../../constraints.txt" "$GITHUB_ACTION_PATH/../.."

    - name: Find the checkers that the change needs
      id: needs
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        PREMERGE_HOME: ${{ runner.temp }}/premerge
        INPUT_PULL_REQUEST: ${{ inputs.pull-request }}
      run: premerge-venv/bin/python -I -m app.doors.cli.action needs

    - name: Provide Go
      if: steps.needs.outputs.go == 'true'
      uses: actions/setup-go@v6
      with:
        go-version: stable
        cache: false

    - name: Provide TypeScript
      if: steps.needs.outputs.tsc == 'true'
      shell: bash
      working-directory: ${{ runner.temp }}
      run: |
        npm install --prefix premerge-tsc --ignore-scripts --no-audit --no-fund typescript@7.1.2
        echo "$PWD/premerge-tsc/node_modules/.bin" >> "$GITHUB_PATH"

    - name: Restore what the model has read
      if: inputs.model != ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/premerge/review
        key: premerge-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: premerge-

    - name: Check and review
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        PREMERGE_HOME: ${{ runner.temp }}/premerge
        INPUT_PULL_REQUEST: ${{ inputs.pull-request }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_MODEL_URL: ${{ inputs.model-url }}
        INPUT_MODEL_KEY: ${{ inputs.model-key }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_FOCUS: ${{ inputs.focus }}
        INPUT_BUDGET: ${{ inputs.budget }}
      run: premerge-venv/bin/python -I -m app.doors.cli.action run

    - name: Keep what the model has read
      if: always() && inputs.model != ''
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/premerge/review
        key: premerge-${{ github.run_id }}-${{ github.run_attempt }}
