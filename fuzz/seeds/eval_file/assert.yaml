name: a call
timeout: 1m30s
skip_unless_env: ""
server:
  command: server
  args: [--root, "{{fixture}}"]
  env: &env {A: "${B:-c}", D: $E}
  docker: image
  client_capabilities: {roots: [.], sampling: {text: hi}, elicitation: {<<: *env, n: 0x1f}}
setup:
  - {tool: make, args: {n: 1.0}, capture: {id: "$.a[0]"}}
assert:
  tool: get
  args:
    id: {{id}}
    text: |
      two
      lines
  expect:
    not_error: yes
    matches_regex: ['(?i)^[\w-.]+\Qa.b\E\d{2,}\p{^Greek}$']
    json_path: {$.a: !!str 1}
    min_results: 1
