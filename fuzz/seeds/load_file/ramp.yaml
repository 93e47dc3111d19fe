endpoint: ${MCP_URL:-server}
transport: stdio
auth: {mode: oauth, oauthClientId: a, oauthClientSecret: b}
profile: {type: ramp, warmupDurationMs: 10, minConcurrency: 1, maxConcurrency: 9, rampDurationMs: 1e3, holdDurationMs: 5}
breakingPoint: {thresholds: {errorRate: 0.05, latencyP99: 100}}
output: {format: json, file: out.json}
patterns:
  - explore-then-act
  - name: own
    weight: 3
    thinkTimeMs: 200
    onStepError: abort
    steps:
      - &list {tool: tools/list}
      - {tool: tools/call, args: {name: "{{random.tool}}", arguments: {id: "n-{{previous.a[0]}}"}}}
      - *list
