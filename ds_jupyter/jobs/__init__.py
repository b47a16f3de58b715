"""Background jobs: launch, supervision, logs, progress, executors and the sandbox."""
