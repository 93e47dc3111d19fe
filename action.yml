name: mcp-audit
description: Fuzzes, checks and scores a Model Context Protocol server, and fails the job if it falls short
branding:
  icon: shield
  color: green

inputs:
  server:
    description: The server's command or URL. Optional where mcp-audit.toml, the suite or args names the server
  threshold:
    description: Fail below this score, from 0 to 100, in place of failing on any error
  min-reach:
    description: The percentage of the selected tools that must be reached for a score and a pass; 50 if empty
  baseline:
    description: An earlier JSON report. Fail only on what is newly wrong
  suite:
    description: Files or folders of evals, one a line
  model:
    description: Models as PROVIDER/NAME, one a line
  seed:
    description: The same seed and the same replies give the same calls. Empty for a new one each run
    default: "1"
  args:
    description: More flags, split by shell quoting rules. Nothing in them is expanded
  working-directory:
    description: Where the audit runs. Every other path is taken from here
    default: .
  output-directory:
    description: A folder for the reports. By default they stay outside the workspace
  version:
    description: A release such as 0.1.0, or latest, source or installed. By default, the one that this Action belongs to
  name:
    description: Tells this audit's comment, artifact and code-scanning alerts from another's
    default: mcp-audit
  summary:
    description: Add the report to the job summary
    default: "true"
  annotations:
    description: Show errors and warnings beside their source lines
    default: "true"
  comment:
    description: Keep the report in one comment on the pull request. Needs write access to pull-requests
    default: "false"
  upload-sarif:
    description: Send the findings to code scanning. Needs write access to security-events
    default: "false"
  upload-artifact:
    description: Keep the reports as an artifact of the run
    default: "false"
  token:
    description: The token that writes the comment. The server never gets it
    default: ${{ github.token }}

outputs:
  passed:
    description: true if the gate passed, else false
    value: ${{ steps.audit.outputs.passed == 'true' }}
  exit-code:
    description: 0 the gate passed, 1 it failed, 2 bad inputs or files, 3 could not audit, or too little was tested
    value: ${{ steps.audit.outputs.exit-code }}
  score:
    description: From 0 to 100; empty if nothing was scored, as under min-reach
    value: ${{ steps.audit.outputs.score }}
  grade:
    description: A, B, C, D or F; empty if nothing was scored
    value: ${{ steps.audit.outputs.grade }}
  json:
    description: The path of the JSON report. Like the other paths, empty if there is no report
    value: ${{ steps.audit.outputs.json }}
  html:
    description: The path of the HTML report
    value: ${{ steps.audit.outputs.html }}
  markdown:
    description: The path of the Markdown report
    value: ${{ steps.audit.outputs.markdown }}
  junit:
    description: The path of the JUnit XML
    value: ${{ steps.audit.outputs.junit }}
  sarif:
    description: The path of the SARIF file
    value: ${{ steps.audit.outputs.sarif }}
  badge:
    description: The path of the SVG badge
    value: ${{ steps.audit.outputs.badge }}
  shields:
    description: The path of the JSON for a shields.io endpoint badge
    value: ${{ steps.audit.outputs.shields }}

runs:
  using: composite
  steps:
    - id: install
      name: Install mcp-audit
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
      env:
        INPUT_VERSION: ${{ inputs.version }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}

    - id: audit
      name: Audit the server
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/audit.sh"
      env:
        INPUT_BINARY: ${{ steps.install.outputs.binary }}
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_THRESHOLD: ${{ inputs.threshold }}
        INPUT_MIN_REACH: ${{ inputs.min-reach }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_SEED: ${{ inputs.seed }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_OUTPUT_DIRECTORY: ${{ inputs.output-directory }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_SUMMARY: ${{ inputs.summary }}
        INPUT_ANNOTATIONS: ${{ inputs.annotations }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_UPLOAD_SARIF: ${{ inputs.upload-sarif }}
        INPUT_UPLOAD_ARTIFACT: ${{ inputs.upload-artifact }}

    - name: Comment on the pull request
      if: ${{ !cancelled() && inputs.comment == 'true' && steps.audit.outputs.summary != '' }}
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/comment.sh"
      env:
        INPUT_NAME: ${{ inputs.name }}
        INPUT_TOKEN: ${{ inputs.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        SUMMARY: ${{ steps.audit.outputs.summary }}

    - name: Upload the reports
      if: ${{ !cancelled() && inputs.upload-artifact == 'true' && steps.audit.outputs.reports != '' }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.name }}
        path: ${{ steps.audit.outputs.reports }}

    # An audit that broke off would close the alerts that it never got to.
    - name: Upload the findings to code scanning
      if: ${{ !cancelled() && inputs.upload-sarif == 'true' && steps.audit.outputs.decided == 'true' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.audit.outputs.sarif }}
        category: ${{ inputs.name }}
