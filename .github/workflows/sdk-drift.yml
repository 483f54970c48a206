name: SDK drift

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

# Runs are serialized, so that two cannot both open an issue.
concurrency: sdk-drift

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    outputs:
      version: ${{ steps.sdk.outputs.version }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - run: npm ci
      - name: Install ai@latest
        id: sdk
        run: |
          version=$(npm view ai@latest version)
          echo "version=$version" >> "$GITHUB_OUTPUT"
          # A new major is outside the peer range, so npm needs --force.
          npm install --no-save --force "ai@$version"
          test "$(node -p "require('ai/package.json').version")" = "$version"
      - run: npm run typecheck
      - run: npm test

  hosts:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        packages:
          - "@anthropic-ai/sdk@latest"
          - "openai@latest"
          - "langchain@latest @langchain/core@latest @langchain/langgraph@latest"
          - "@modelcontextprotocol/server@latest @modelcontextprotocol/client@latest"
          - "@modelcontextprotocol/sdk@latest @modelcontextprotocol/server-filesystem@latest"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - run: npm ci
      - run: npm install --no-save --force ${{ matrix.packages }}
      - run: npm run build
      - run: npx vitest run test/hosts/ workers-test/other-hosts

  # A job of its own, so that the newly published code never runs with the right to write issues.
  report:
    needs: [test, hosts]
    if: failure()
    runs-on: ubuntu-latest
    permissions:
      issues: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
      RELEASE: ${{ needs.test.result == 'failure' && format('ai@{0}', needs.test.outputs.version || 'latest') || 'the latest release of another host' }}
      RUN_URL: ${{ github.server_url }}/${{ github.repository }}/actions/runs/${{ github.run_id }}
    steps:
      - name: Open an issue, or add to the one that is open
        run: |
          body="The weekly run against $RELEASE failed: $RUN_URL"
          gh label create sdk-drift --force --color D93F0B --description 'A new release of a host breaks the suite'
          number=$(gh issue list --label sdk-drift --state open --json number --jq '.[0].number // empty')
          if [ -n "$number" ]; then
            gh issue comment "$number" --body "$body"
          else
            gh issue create --label sdk-drift --title "The suite fails against $RELEASE" --body "$body"
          fi
