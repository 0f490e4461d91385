# Copy to .github/workflows/gate.yml, and make the job a required check.
#
# Repository variables: SLUICEWAY_URL, and SLUICEWAY_GIT, the https address of Sluiceway's source.
# Repository secret: SLUICEWAY_API_KEY, from `sluiceway key create --project NAME --scope gate`.
# A gate key cannot change the standard, so neither can a pull request.
name: gate
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - name: Install the agent and the SDK
        env:
          SLUICEWAY_GIT: ${{ vars.SLUICEWAY_GIT }}
        run: pip install -r requirements.txt "sluiceway-sdk @ git+$SLUICEWAY_GIT#subdirectory=sdk"
      - name: Run the gate
        env:
          SLUICEWAY_URL: ${{ vars.SLUICEWAY_URL }}
          SLUICEWAY_API_KEY: ${{ secrets.SLUICEWAY_API_KEY }}
          SLUICEWAY_RELEASE: ${{ github.event.pull_request.head.sha }}
        run: sluiceway gate support --agent my_agent:answer --markdown "$GITHUB_STEP_SUMMARY" --junit gate.xml --json gate.json
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: gate-report
          path: |
            gate.json
            gate.xml
