trace: [{tool: a, args: {n: 1}}, {tool: b}]
trajectory:
  - {type: order, tools: [a, b]}
  - {type: args_contain, tool: a, args: {n: 1}}
