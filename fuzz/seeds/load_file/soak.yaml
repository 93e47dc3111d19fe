profile: {type: soak, concurrency: 0o17, durationMs: 60_000}
