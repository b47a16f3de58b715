"""Evidence: the metric contract, baselines, ideas, receipts and verdicts."""
