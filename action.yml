name: onnxcov
description: Check an ONNX backend against a corpus of models, publish the report, and hold the coverage.
branding:
  icon: bar-chart-2
  color: blue

inputs:
  backend:
    description: Your backend, as a profile, a list of operators, a published table or a built-in name.
    required: true
  models:
    description: What to scan, one a line - folders, files, manifests, URLs, hf:OWNER/REPO or zoo:GLOB.
  census:
    description: In place of models, a census file, a CSV of counts, or zoo, hub or modern.
  compare:
    description: Other backends to show beside yours, one a line. They are not gated.
  fail-under:
    description: Fail if your backend covers less than this share, as in 90%.
  baseline:
    description: The check.json of an earlier run. Fail if a model that it covered has dropped.
  allow-missing:
    description: true, to trust a census whose models' files are not in this job.
  target:
    description: Plan the least work that reaches this share. By default, all that is missing is ranked.
  history:
    description: A file to add this run to, for the trend. Keep it between runs with a cache.
  conformance:
    description: A result of `onnxcov conform --format json`, to show in the report.
  runtime:
    description: Run the models on this, as `verify --on` takes it. Fail if one that the backend covers fails.
  verify-options:
    description: More options for verify, such as --timeout=60 or --fail-under=90%, one a line.
  options:
    description: More options for both check and report, such as --lower or --skip=GLOB, one a line.
  output:
    description: The folder to write the report to.
    default: onnxcov-report
  artifact:
    description: The name to upload that folder under; one that is taken gets a suffix. Leave it empty to upload nothing.
    default: onnxcov-report
  packages:
    description: More to install, one a line, such as onnxruntime for the backend of that name.

outputs:
  covered:
    description: The number of models that your backend covers.
    value: ${{ steps.check.outputs.covered }}
  total:
    description: The number of models, with the files that could not be read.
    value: ${{ steps.check.outputs.total }}
  passed:
    description: true, or false if a gate failed.
    value: ${{ steps.check.outputs.passed }}
  verified:
    description: With runtime, true, or false if the models' runs failed their gate.
    value: ${{ steps.verify.outputs.passed }}
  artifact:
    description: The name that the report was uploaded under.
    value: ${{ steps.artifact.outputs.name }}

# Inputs reach the shell only through env, so that no value is ever read as code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install onnxcov
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PACKAGES: ${{ inputs.packages }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" install

    - name: Scan the models
      shell: bash
      env:
        MODELS: ${{ inputs.models }}
        CENSUS: ${{ inputs.census }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" scan

    - name: Check the backend
      id: check
      shell: bash
      env:
        CENSUS: ${{ inputs.census }}
        BACKEND: ${{ inputs.backend }}
        FAIL_UNDER: ${{ inputs.fail-under }}
        BASELINE: ${{ inputs.baseline }}
        ALLOW_MISSING: ${{ inputs.allow-missing }}
        OPTIONS: ${{ inputs.options }}
        OUTPUT: ${{ inputs.output }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" check

    - name: Run the models
      id: verify
      shell: bash
      env:
        CENSUS: ${{ inputs.census }}
        BACKEND: ${{ inputs.backend }}
        RUNTIME: ${{ inputs.runtime }}
        VERIFY_OPTIONS: ${{ inputs.verify-options }}
        OUTPUT: ${{ inputs.output }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" verify

    - name: Write the report
      shell: bash
      env:
        CENSUS: ${{ inputs.census }}
        BACKEND: ${{ inputs.backend }}
        COMPARE: ${{ inputs.compare }}
        TARGET: ${{ inputs.target }}
        HISTORY: ${{ inputs.history }}
        CONFORMANCE: ${{ inputs.conformance }}
        OPTIONS: ${{ inputs.options }}
        OUTPUT: ${{ inputs.output }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" report

    - name: Write the job summary
      shell: bash
      env:
        OUTPUT: ${{ inputs.output }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" summary

    # A run takes each artifact name once, and no job can know which names the others will take.
    - name: Upload the report
      id: upload
      if: inputs.artifact != ''
      continue-on-error: true
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.output }}
        if-no-files-found: error

    - name: Settle the artifact's name
      id: artifact
      shell: bash
      env:
        ARTIFACT: ${{ inputs.artifact }}
        UPLOAD: ${{ steps.upload.outcome }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" artifact

    - name: Upload the report under a free name
      if: steps.upload.outcome == 'failure'
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.artifact.outputs.name }}
        path: ${{ inputs.output }}
        if-no-files-found: error

    - name: Hold the coverage
      shell: bash
      env:
        PASSED: ${{ steps.check.outputs.passed }}
        VERIFIED: ${{ steps.verify.outputs.passed }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" gate
