variables: {id: "{{randomInt lower=1 upper=9}}", name: "{{id}}-{{faker 'Lorem.word'}}"}
providers:
  - {name: p, type: AZURE, model: m, token: "{{name}}", auth_type: api_key, rate_limits: {tpm: 9, rpm: 1}}
servers:
  - {name: s, type: stdio, command: "server 'a b'", server_delay: 1.5s}
  - {name: h, type: http, url: "http://server.invalid/{{id}}", headers: ["X-Key: {{name}}"]}
  - {name: c, type: cli, command: tool, shell: sh, help_commands: [tool -h]}
agents:
  - {name: a, provider: p, servers: [{name: s}], clarification_detection: {enabled: true, judge_provider: $self}}
settings: {max_iterations: 3, tool_timeout: 2h, variable_policy: test-only}
criteria: {success_rate: 0.5}
sessions:
  - tests:
      - prompt: Find {{name}}
        extractors: [{type: jsonpath, tool: t, path: "$..a[?@.b > 1 && @['c']][0:2]", variable_name: v}]
        assertions:
          - {type: tool_call_count, tool: t, count: 2}
          - {type: tool_param_matches_regex, tool: t, params: {a: '^\d+$'}}
          - anyOf: [{type: max_tokens, value: 10}, not: {type: output_regex, pattern: "a|[^b]"}]
