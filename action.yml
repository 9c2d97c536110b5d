name: Riskline
description: Marks the changed lines that deserve a second look. Needs no token and no server.
branding:
  icon: eye
  color: orange

inputs:
  base:
    description: The revision to compare with. By default, the pull request's base branch.
    default: ${{ github.event.merge_group.base_sha || github.base_ref && format('origin/{0}', github.base_ref) || '' }}
  head:
    description: The revision to review.
    default: ${{ github.event.pull_request.head.sha || 'HEAD' }}
  fail-above:
    description: Fail if a finding is likelier than this, as in 0.3 or 30%.
    default: ""
  annotate-all:
    description: Annotate the whole reading order, and not only what the App would comment on.
    default: "false"
  path:
    description: Where the repository is checked out, within the workspace.
    default: "."

# Every step runs in the action's own folder, where Python cannot import the pull request's files.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@ece7cb06caefa5fff74198d8649806c4678c61a1 # v6.3.0
      with:
        python-version: "3.11"
        update-environment: false

    - id: version
      name: Name this version of Riskline
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        sources=$(find bot cli migrations ml requirements worker -type f | sort)
        hash=$( (echo "$PYTHON"; xargs cat constraints.txt pyproject.toml <<<"$sources") | sha256sum)
        echo "key=riskline-tool-$RUNNER_OS-$RUNNER_ARCH-${hash:0:32}" >>"$GITHUB_OUTPUT"

    - id: tool
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/riskline/tool
        key: ${{ steps.version.outputs.key }}

    - id: install
      name: Install Riskline
      if: steps.tool.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        tool=$RUNNER_TEMP/riskline/tool
        "$PYTHON" -m venv "$tool"
        install() { "$tool/bin/pip" install --quiet --constraint constraints.txt "$@"; }
        install --no-deps --index-url https://download.pytorch.org/whl/cpu torch
        install .
        # Now, as a review with nothing to score would leave the model out of the cache.
        HF_HUB_CACHE=$tool/hub "$tool/bin/python" -P -c \
          'from ml.lines.scorer import LineScorer; LineScorer().load()'

    - id: index
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/riskline/home
        key: riskline-index-${{ github.event.pull_request.base.sha || github.sha }}
        restore-keys: riskline-index-

    - id: review
      name: Review
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        BASE: ${{ inputs.base }}
        HEAD: ${{ inputs.head }}
        FAIL_ABOVE: ${{ inputs.fail-above }}
        ANNOTATE_ALL: ${{ inputs.annotate-all }}
        CHECKOUT: ${{ inputs.path }}
      run: |
        # Given the git folder, Riskline reads its settings at the base, so a change cannot edit them.
        repository=$(cd "$GITHUB_WORKSPACE" && git -C "$CHECKOUT" rev-parse --absolute-git-dir)
        if [ -e "$repository/shallow" ]; then
          echo "::error title=Riskline::Riskline needs the history: give actions/checkout 'fetch-depth: 0'."
          exit 1
        fi
        options=(--repo "$repository" --head "$HEAD" --format github)
        [ -z "$BASE" ] || options+=(--base "$BASE")
        [ -z "$FAIL_ABOVE" ] || options+=(--fail-above "$FAIL_ABOVE")
        [ "$ANNOTATE_ALL" = true ] || options+=(--marked-only)
        export RISKLINE_HOME=$RUNNER_TEMP/riskline/home HF_HUB_CACHE=$RUNNER_TEMP/riskline/tool/hub
        status=0
        "$RUNNER_TEMP/riskline/tool/bin/riskline" review "${options[@]}" || status=$?
        # 3 is the gate, after a review that went well and whose caches are worth keeping.
        case $status in 0 | 3) echo "done=true" >>"$GITHUB_OUTPUT" ;; esac
        exit "$status"

    - if: always() && steps.review.outputs.done && steps.tool.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/riskline/tool
        key: ${{ steps.tool.outputs.cache-primary-key }}

    - if: always() && steps.review.outputs.done && steps.index.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/riskline/home
        key: ${{ steps.index.outputs.cache-primary-key }}
