profile:
  type: custom
  concurrencyCurve: [{timeMs: 0, concurrency: 0}, {timeMs: 900, concurrency: 20}]
